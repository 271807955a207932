/*
 * Each pattern is from the source of the program that prints it. To teach ranktop a message, add a
 * row above any wider one that would match it too.
 */
#include "analysis/model/messages.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const struct meaning meaning_harmless = {"harmless", SAYS_HARMLESS, FAULT_UNKNOWN, NULL, NULL};
static const struct meaning context = {"context", SAYS_CONTEXT, FAULT_UNKNOWN, NULL, NULL};
static const struct meaning healthy = {"healthy", SAYS_HEALTH, FAULT_UNKNOWN, NULL, NULL};
const struct meaning meaning_xid = {"xid", SAYS_BROKEN, FAULT_MACHINE, "reported an Xid",
                                    "drain the host, and have the device tested or replaced"};
static const struct meaning device_lost = {
    "device-lost", SAYS_BROKEN, FAULT_MACHINE, "lost a device",
    "drain the host, and power it off and on; if the device goes again, have it reseated"};
static const struct meaning device_memory = {
    "device-memory", SAYS_BROKEN, FAULT_MACHINE, "had an uncorrectable error in a device's memory",
    "drain the host, and have the device tested or replaced"};
static const struct meaning device_link = {
    "device-link", SAYS_BROKEN, FAULT_MACHINE,
    "had an uncorrectable error on a link between devices",
    "drain the host, and have its NVLink or HCCS links tested"};
static const struct meaning pcie_error = {
    "pcie-error", SAYS_BROKEN, FAULT_MACHINE, "had an uncorrected PCIe error",
    "drain the host, and have that card and its slot checked"};
static const struct meaning machine_check = {"machine-check", SAYS_BROKEN, FAULT_MACHINE,
                                             "had an uncorrected hardware error",
                                             "drain the host, and read its BMC's event log"};
static const struct meaning node_failure = {
    "node-failure", SAYS_BROKEN, FAULT_MACHINE, "failed, and Slurm ended the job",
    "ask sinfo -R why, and keep the host out of the next run"};
static const struct meaning not_launched = {
    "not-launched", SAYS_ORIGIN, FAULT_UNKNOWN, "could not start the job's tasks",
    "read that host's slurmd log, and check its clock and its munge key"};
static const struct meaning no_step = {
    "no-step", SAYS_NOTICED, FAULT_SETTING, "was refused a step by Slurm",
    "give srun no more tasks, processors or memory than sbatch asked for"};
static const struct meaning no_program = {
    "no-program", SAYS_ORIGIN, FAULT_SETTING, "could not run its program",
    "check that the path, or the container's image, is there on every host"};
static const struct meaning device_reset = {
    "device-reset", SAYS_WARNING, FAULT_UNKNOWN, "was reset by its driver",
    "if it is this device again with another job, have it tested"};
static const struct meaning memory_errors = {
    "memory-errors", SAYS_WARNING, FAULT_MACHINE, "has counted uncorrectable errors in its memory",
    "drain the host and reset the device; if nvidia-smi -q -d ROW_REMAPPER shows a failure, have "
    "it replaced"};
static const struct meaning unkillable = {
    "unkillable", SAYS_WARNING, FAULT_MACHINE, "has a process that no signal ends",
    "read the host's kernel log: a driver or a file system hangs"};
static const struct meaning driver_mismatch = {
    "driver-mismatch", SAYS_ORIGIN, FAULT_MACHINE,
    "has a driver that does not fit its libraries, or does not run",
    "reboot the host, or reload its driver and fabric manager"};
static const struct meaning out_of_memory = {
    "out-of-memory", SAYS_ORIGIN, FAULT_SETTING, "ran out of memory on its device",
    "lower the batch size or sequence length, or shard or recompute more; and see whether another "
    "process holds the device"};
static const struct meaning host_out_of_memory = {
    "host-out-of-memory", SAYS_ORIGIN, FAULT_SETTING, "ran out of memory on its host",
    "ask for more memory, or use less: loaders' workers, offloading and checkpoints take the most"};
const struct meaning meaning_oom_kill = {
    "oom-kill", SAYS_ORIGIN, FAULT_SETTING, "ran out of memory on its host, and was killed for it",
    "ask for more memory, or use less: loaders' workers, offloading and checkpoints take the most"};
static const struct meaning evicted = {
    "evicted", SAYS_ORIGIN, FAULT_UNKNOWN, "was evicted from its node",
    "the pod's message names what ran short: request more of that, or use less"};
static const struct meaning shared_memory = {
    "shared-memory", SAYS_ORIGIN, FAULT_SETTING, "ran out of shared memory",
    "enlarge /dev/shm, as with docker's --shm-size or a pod's emptyDir in memory"};
static const struct meaning disk_full = {"disk-full", SAYS_ORIGIN, FAULT_SETTING,
                                         "could not write, as a disk or a quota is full",
                                         "free space where it writes, or keep fewer checkpoints"};
static const struct meaning open_files = {"open-files", SAYS_ORIGIN, FAULT_SETTING,
                                          "has too many files open",
                                          "raise ulimit -n, or close what leaks"};
static const struct meaning storage = {"storage", SAYS_ORIGIN, FAULT_UNKNOWN,
                                       "got an error from its storage",
                                       "check that file system from this host and from another"};
static const struct meaning bad_access = {
    "bad-access", SAYS_ORIGIN, FAULT_CODE, "made a bad access in a kernel",
    "run it with CUDA_LAUNCH_BLOCKING=1 to find the kernel. If it is always the same device, read "
    "that host's kernel log"};
static const struct meaning device_assert = {
    "device-assert", SAYS_ORIGIN, FAULT_CODE, "failed an assertion in a kernel",
    "look for an index or a label out of range; CUDA_LAUNCH_BLOCKING=1 gives the true line"};
static const struct meaning no_device = {"no-device", SAYS_ORIGIN, FAULT_SETTING,
                                         "cannot use the device that it asked for",
                                         "compare the ranks on each host with the devices that it "
                                         "is given, and the build with the driver"};
static const struct meaning device_error = {
    "device-error", SAYS_ORIGIN, FAULT_UNKNOWN, "got an error from its device",
    "read that host's kernel log, and see whether it is the same device each time"};
static const struct meaning shared_device = {
    "shared-device", SAYS_NOTICED, FAULT_SETTING, "shares one device with another rank",
    "call torch.cuda.set_device(LOCAL_RANK) first, and start no more ranks than there are devices"};
static const struct meaning port_in_use = {
    "port-in-use", SAYS_NOTICED, FAULT_SETTING, "could not listen, as the port is in use",
    "end what is left of the last run, or choose another port"};
static const struct meaning no_interface = {
    "no-interface", SAYS_ORIGIN, FAULT_SETTING, "found no network interface to use",
    "set NCCL_SOCKET_IFNAME, GLOO_SOCKET_IFNAME or HCCL_SOCKET_IFNAME to one that every host has"};
static const struct meaning rdma_setup = {
    "rdma-setup", SAYS_ORIGIN, FAULT_SETTING, "could not set up RDMA",
    "check ulimit -l, NCCL_IB_HCA and the GID index; ranktop check compares them between hosts"};
static const struct meaning rdma_protection = {
    "rdma-protection", SAYS_NOTICED, FAULT_SETTING, "had RDMA refused access to memory",
    "turn off PCIe ACS or the IOMMU's translation, and check nvidia-peermem; NCCL_NET_GDR_LEVEL=0 "
    "tests it"};
static const struct meaning nccl_setup = {
    "nccl-setup", SAYS_NOTICED, FAULT_SETTING, "could not set up NCCL",
    "run it with NCCL_DEBUG=INFO, and compare the hosts with ranktop check"};
static const struct meaning hccl_setup = {
    "hccl-setup", SAYS_NOTICED, FAULT_SETTING, "could not set up HCCL",
    "check the rank table and the HCCL variables with ranktop check"};
static const struct meaning mismatch = {
    "mismatch", SAYS_NOTICED, FAULT_CODE, "found that the ranks do not call the same collectives",
    "make every rank take the same path; TORCH_DISTRIBUTED_DEBUG=DETAIL shows where they part"};
static const struct meaning unused_parameters = {
    "unused-parameters", SAYS_ORIGIN, FAULT_CODE, "has parameters that got no gradient, or two",
    "use every parameter once in each step, or set find_unused_parameters=True"};
static const struct meaning not_a_number = {
    "not-a-number", SAYS_ORIGIN, FAULT_UNKNOWN, "computed a loss or a gradient that is not finite",
    "run that step again on other hosts: if it comes back, it is the data or the model"};
static const struct meaning wrong_values = {
    "wrong-values", SAYS_NOTICED, FAULT_UNKNOWN, "got wrong values from a collective",
    "try NCCL_P2P_DISABLE=1, check PCIe ACS and the IOMMU, and then test the devices in pairs"};
static const struct meaning loader_died = {"loader-died", SAYS_ORIGIN, FAULT_UNKNOWN,
                                           "lost a worker of its data loader",
                                           "if it was killed, give the job more memory or fewer "
                                           "workers; num_workers=0 shows its own error"};
const struct meaning meaning_crash = {"crash", SAYS_ORIGIN, FAULT_UNKNOWN, "crashed",
                                      "run it with PYTHONFAULTHANDLER=1 or keep its core; if it is "
                                      "always this host, read its kernel log"};
static const struct meaning exited = {"exit", SAYS_EXIT, FAULT_UNKNOWN, "ended",
                                      "read that rank's own output"};
const struct meaning meaning_exception = {"exception", SAYS_EXCEPTION, FAULT_CODE,
                                          "raised an exception", "read its traceback"};
static const struct meaning uncaught = {
    "uncaught", SAYS_EXCEPTION, FAULT_UNKNOWN, "threw a C++ exception that nothing caught",
    "run it with TORCH_SHOW_CPP_STACKTRACES=1, or keep its core"};
static const struct meaning heartbeat_lost = {
    "heartbeat-lost", SAYS_PEER_LOST, FAULT_UNKNOWN, "lost its heartbeat",
    "read that process's own log: it has exited, or its network is down"};
static const struct meaning peer_died = {
    "peer-died", SAYS_VAGUE, FAULT_UNKNOWN, "lost a worker",
    "read that process's own output, and its host's kernel log"};
static const struct meaning rdma_retries = {
    "rdma-retries", SAYS_LINK, FAULT_UNKNOWN, "ran out of retries in an RDMA transfer",
    "see whether the peer died first. If not, run ranktop check on both hosts, and look at the "
    "ports and switches between them"};
static const struct meaning rdma_error = {
    "rdma-error", SAYS_LINK, FAULT_UNKNOWN, "had an RDMA transfer fail",
    "see whether the peer died first. If not, run ranktop check on both hosts"};
static const struct meaning no_connection = {"no-connection", SAYS_LINK, FAULT_UNKNOWN,
                                             "could not connect",
                                             "see whether the far end started at all. If it did, "
                                             "check the address, the interface and any firewall"};
const struct meaning meaning_link_down = {"link-down", SAYS_WARNING, FAULT_MACHINE,
                                          "had a port go down",
                                          "check that port's cable, module and switch"};
static const struct meaning time_limit = {
    "time-limit", SAYS_ENDED, FAULT_SETTING, "reached its time limit",
    "ask for more time, or save a checkpoint before the limit"};
static const struct meaning preempted = {"preempted", SAYS_ENDED, FAULT_UNKNOWN,
                                         "was preempted or requeued",
                                         "nothing is wrong with it: resume from its checkpoint"};
static const struct meaning cancelled = {"cancelled", SAYS_ENDED, FAULT_UNKNOWN,
                                         "was ended from outside",
                                         "ask sacct or the cluster's events who sent the signal; "
                                         "for SIGHUP, start it under tmux or a scheduler"};
static const struct meaning collective_timeout = {"collective-timeout", SAYS_WAIT, FAULT_UNKNOWN,
                                                  "timed out in a collective",
                                                  "read the logs of the ranks that said nothing"};
static const struct meaning stood_still = {"stood-still", SAYS_WAIT, FAULT_UNKNOWN,
                                           "stood still until its watchdog gave up",
                                           "run ranktop triage --stacks while it hangs"};
const struct meaning meaning_dump_signal = {"dump-signal", SAYS_FOLLOWS, FAULT_UNKNOWN,
                                            "heard that a collective had timed out",
                                            "read the log of the rank that timed out"};
static const struct meaning rendezvous = {
    "rendezvous", SAYS_LINK, FAULT_UNKNOWN, "gave up waiting for the others to start",
    "check that every host started, with the same address, port and number of hosts"};
static const struct meaning peer_closed = {
    "peer-closed", SAYS_FOLLOWS, FAULT_UNKNOWN, "lost its connection to another rank",
    "the cause is in another rank's output: give the logs of every host"};
static const struct meaning aborted = {
    "aborted", SAYS_FOLLOWS, FAULT_UNKNOWN, "was aborted after another failure",
    "the cause is earlier, or in another rank's output: give the logs of every host"};
static const struct meaning job_failed = {
    "job-failed", SAYS_VAGUE, FAULT_UNKNOWN, "failed",
    "the cause is not in these lines: give the whole output of every host"};
const struct meaning meaning_nccl_error = {"nccl-error", SAYS_VAGUE, FAULT_UNKNOWN,
                                           "got an error from NCCL",
                                           "run it with NCCL_DEBUG=INFO, which prints the cause"};
static const struct meaning hccl_error = {
    "hccl-error", SAYS_VAGUE, FAULT_UNKNOWN, "got an error from HCCL",
    "read each host's ~/ascend/log/debug/plog, which has the cause"};
static const struct meaning hccl_start = {
    "hccl-start", SAYS_VAGUE, FAULT_UNKNOWN, "could not set up HCCL",
    "read each host's ~/ascend/log/debug/plog, and compare the hosts with ranktop check"};
static const struct meaning stopped = {"stopped", SAYS_STOPPED, FAULT_UNKNOWN, NULL, NULL};
const struct meaning meaning_tcp_fallback = {
    "tcp-fallback", SAYS_WARNING, FAULT_SETTING, "found no RDMA device, so NCCL sends over TCP",
    "if the hosts have RDMA, give the job /dev/infiniband and libibverbs, and check "
    "NCCL_IB_DISABLE and NCCL_IB_HCA"};
const struct meaning meaning_standout = {"standout", SAYS_HARMLESS, FAULT_UNKNOWN, NULL, NULL};
const struct meaning meaning_stack = {"stack", SAYS_HARMLESS, FAULT_UNKNOWN, NULL, NULL};
const struct meaning meaning_unknown = {"unknown", SAYS_UNKNOWN, FAULT_UNKNOWN, NULL, NULL};

const struct message_kind message_kinds[] = {
    /* Lines that only mention a failure. */
    {"PyTorch", "CUDA kernel errors might be asynchronously", &meaning_harmless},
    {"PyTorch", "to enable device-side assertions", &meaning_harmless},
    {"PyTorch", "Exception raised from ", &meaning_harmless},
    {"PyTorch", "^frame #", &meaning_harmless},
    {"PyTorch", "preparing to dump debug info", &meaning_harmless},
    {"PyTorch", "First PG on this rank to signal", &meaning_harmless},
    {"PyTorch", "Stack trace of the failed collective", &meaning_harmless},
    {"PyTorch", "To avoid data inconsistency", &meaning_harmless},
    {"PyTorch", "Some NCCL operations have failed or timed out", &meaning_harmless},
    {"PyTorch", "Flight Recorder trace successfully", &meaning_harmless},
    {"PyTorch", "The server socket has failed to bind to", &meaning_harmless},
    {"PyTorch", "The server socket has failed to listen on [", &meaning_harmless},
    {"PyTorch", "TORCHELASTIC_USE_AGENT_STORE is enabled", &meaning_harmless},
    {"PyTorch", "destroy_process_group() was not called", &meaning_harmless},
    {"PyTorch", "terminate called after throwing", &meaning_harmless},
    {"PyTorch", "^traceback : Signal", &meaning_harmless},
    {"PyTorch", "^error_file: ", &meaning_harmless},
    {"PyTorch", "errors.ChildFailedError", &meaning_harmless},
    {"PyTorch", "Desync debug", &meaning_harmless},
    {"XLA", "Unable to register cu", &meaning_harmless},
    {"Python", ".py:{code}: {*}Warning: ", &meaning_harmless},
    {"HCCL", "^Possible Cause: ", &meaning_harmless},
    {"HCCL", "^Solution: ", &meaning_harmless},
    {"NCCL", " nranks {size} cudaDev", &meaning_harmless},
    {"Megatron", "using world size: {size}", &meaning_harmless},
    {"DeepSpeed", "dist_world_size={size}", &meaning_harmless},

    /* Devices and hosts. */
    {"kernel", "NVRM: Xid (PCI:{device}): 13,", &bad_access},
    {"kernel", "NVRM: Xid (PCI:{device}): 31,", &bad_access},
    {"kernel", "NVRM: Xid (PCI:{device}): 43,", &bad_access},
    {"kernel", "NVRM: Xid (PCI:{device}): 45,", &aborted},
    {"kernel", "NVRM: Xid (PCI:{device}): {code}", &meaning_xid},
    {"kernel", "NVRM: Xid ({device}): {code}", &meaning_xid},
    {"kernel", "NVRM: GPU {device} GPU has fallen off the bus", &device_lost},
    {"kernel", "has fallen off the bus", &device_lost},
    {"kernel", "amdgpu {device} amdgpu: device lost from bus", &device_lost},
    {"kernel", "amdgpu {device} amdgpu: GPU Recovery Failed", &device_lost},
    {"kernel", "amdgpu {device} amdgpu: GPU reset begin", &device_reset},
    {"kernel", "amdgpu {device} amdgpu: uncorrectable hardware error", &device_memory},
    {"nvidia-smi", "Unable to determine the device handle for GPU{device} ", &device_lost},
    {"nvidia-smi", "GPU is lost", &device_lost},
    {"nvidia-smi", "GPU requires reset", &device_lost},
    {"nvidia-smi", "^|{*}ERR! {*}ERR!", &device_lost},
    {"nvidia-smi", "| {device} Off | {code} |$", &memory_errors},
    {"nvidia-smi", "| {device}  On | {code} |$", &memory_errors},
    {"nvidia-smi", "Driver/library version mismatch", &driver_mismatch},
    {"nvidia-smi", "couldn't communicate with the NVIDIA driver", &driver_mismatch},
    {"CUDA", "Error 802: system not yet initialized", &driver_mismatch},
    {"CUDA", "unsupported display driver / cuda driver combination", &driver_mismatch},
    {"CUDA", "uncorrectable ECC error encountered", &device_memory},
    {"CANN", "HBM MULTI BIT ECC ERROR", &device_memory},
    {"CANN", "UCE ERROR", &device_memory},
    {"CUDA", "uncorrectable NVLink error", &device_link},
    {"kernel", "SXid (PCI:{device}): {code}, Fatal", &device_link},
    {"CANN", "HCCS LINK ERROR", &device_link},
    {"kernel", "severity=Correct", &meaning_harmless},
    {"kernel", "Corrected error", &meaning_harmless},
    {"kernel", "Correctable error", &meaning_harmless},
    {"kernel", " {device} PCIe Bus Error: severity=Uncorrect", &pcie_error},
    {"kernel", "PCIe Bus Error: severity=Uncorrect", &pcie_error},
    {"kernel", "[Hardware Error]: event severity: fatal", &machine_check},
    {"kernel", "Uncorrected hardware memory error", &machine_check},
    {"kernel", "Kernel panic - not syncing", &machine_check},
    {"kernel", "mlx5_core {*} {device}: Link down", &meaning_link_down},
    {"kernel", "mlx5_core {*} {device}: Port: {code} Link DOWN", &meaning_link_down},
    {"kernel", "NIC Link is Down", &meaning_link_down},
    {"kernel", "ut of memory: Killed process {pid}", &meaning_oom_kill},
    {"kernel", "ut of memory: Kill process {pid}", &meaning_oom_kill},
    {"Slurm", "error: Node failure on {host}", &node_failure},
    {"Slurm", "DUE TO NODE FAILURE", &node_failure},
    {"Slurm", "error: Task launch for {*} failed on node {host}: ", &not_launched},
    {"Slurm", "error: Unable to create step for job", &no_step},
    {"Slurm", "error: execve(): ", &no_program},
    {"Slurm", "error: pyxis: failed to import", &no_program},
    {"Slurm", "error: pyxis: couldn't start container", &no_program},
    {"Slurm", "STEPD TERMINATED ON {host} AT {*}NOT ENDING WITH SIGNALS", &unkillable},
    {"torchrun", "Worker pid={pid} stuck in uninterruptible sleep", &unkillable},

    /* Memory, disks and files. */
    {"PyTorch", "CUDA out of memory.{*}GPU {device} has", &out_of_memory},
    {"PyTorch", "CUDA out of memory.{*}(GPU {device};", &out_of_memory},
    {"PyTorch", "CUDA out of memory", &out_of_memory},
    {"PyTorch", "HIP out of memory", &out_of_memory},
    {"PyTorch", "XPU out of memory", &out_of_memory},
    {"PyTorch", "CUDA error: out of memory", &out_of_memory},
    {"PyTorch", "CUBLAS_STATUS_ALLOC_FAILED", &out_of_memory},
    {"torch_npu", "NPU out of memory.{*}(NPU {device};", &out_of_memory},
    {"torch_npu", "NPU out of memory", &out_of_memory},
    {"NCCL", "Cuda failure {*}out of memory", &out_of_memory},
    {"NCCL", "Failed to CUDA calloc", &out_of_memory},
    {"NCCL", "Failed to CUDA malloc", &out_of_memory},
    {"CANN", "EL0004", &out_of_memory},
    {"XLA", "RESOURCE_EXHAUSTED: Out of memory", &out_of_memory},
    {"PyTorch", "insufficient shared memory", &shared_memory},
    {"PyTorch", "out of shared memory", &shared_memory},
    {"PyTorch", "unable to write to file </torch_", &shared_memory},
    {"PyTorch", "unable to allocate shared memory", &shared_memory},
    {"NCCL", "Error while creating shared memory segment", &shared_memory},
    {"NCCL", "Error: failed to extend /dev/shm", &shared_memory},
    {"NCCL", "Call to posix_fallocate failed", &shared_memory},
    {"NCCL", "Call to ibv_{*} failed", &rdma_setup},
    {"NCCL", "WARN NET/OFI Unable to register memory", &rdma_setup},
    {"NCCL", "Attempted to connect incompatible devices", &rdma_setup},
    {"PyTorch", "DefaultCPUAllocator: can't allocate memory", &host_out_of_memory},
    {"PyTorch", "DefaultCPUAllocator: not enough memory", &host_out_of_memory},
    {"Python", "^MemoryError", &host_out_of_memory},
    {"Python", "_ArrayMemoryError", &host_out_of_memory},
    {"Python", "[Errno 12] Cannot allocate memory", &host_out_of_memory},
    {"Python", "std::bad_alloc", &host_out_of_memory},
    {"Slurm", "error: {host}: task {task}: Out Of Memory", &meaning_oom_kill},
    {"Slurm", "error: {host}: tasks {*}: Out Of Memory", &meaning_oom_kill},
    {"Slurm", "error: Detected {*} oom_kill event", &meaning_oom_kill},
    {"Slurm", "error: Detected {*} oom-kill event", &meaning_oom_kill},
    {"Slurm", "Exceeded job memory limit", &meaning_oom_kill},
    {"Slurm", "exceeded memory limit (", &meaning_oom_kill},
    {"Slurm", "JobState=OUT_OF_MEMORY", &meaning_oom_kill},
    {"Ray", "killed due to the node running low on memory", &meaning_oom_kill},
    {"Ray", "killed due to memory pressure (OOM)", &meaning_oom_kill},
    {"Kubernetes", "^Reason:{*}OOMKilled", &meaning_oom_kill},
    {"Kubernetes", "^Reason:{*}Evicted", &evicted},
    {"Python", "] No space left on device", &disk_full},
    {"libc", ": No space left on device", &disk_full},
    {"Rust", "No space left on device (os error", &disk_full},
    {"Python", "] Disk quota exceeded", &disk_full},
    {"libc", ": Disk quota exceeded", &disk_full},
    {"Rust", "Disk quota exceeded (os error", &disk_full},
    {"Python", "] Too many open files", &open_files},
    {"libc", ": Too many open files", &open_files},
    {"Python", "[Errno 5] Input/output error", &storage},
    {"Python", "] Stale file handle", &storage},
    {"libc", ": Stale file handle", &storage},
    {"Python", "[Errno 107] Transport endpoint", &storage},
    {"Python", "[Errno 108] Cannot send after", &storage},
    {"PyTorch", "PytorchStreamWriter failed writing", &storage},

    /* Kernels. */
    {"CUDA", "device-side assert triggered", &device_assert},
    {"CUDA", "block: [{*}thread: [{*}Assertion `", &device_assert},
    {"CUDA", "an illegal memory access was encountered", &bad_access},
    {"CUDA", "CUDA error: misaligned address", &bad_access},
    {"CUDA", "an illegal instruction was encountered", &bad_access},
    {"CUDA", "CUDA error: invalid configuration argument", &bad_access},
    {"ROCm", "Memory access fault by GPU node", &bad_access},
    {"CUDA", "invalid device ordinal", &no_device},
    {"CUDA", "no CUDA-capable device is detected", &no_device},
    {"CUDA", "No CUDA GPUs are available", &no_device},
    {"CUDA", "no kernel image is available", &no_device},
    {"CUDA", "CUDA driver version is insufficient", &no_device},
    {"CUDA", "is/are busy or unavailable", &no_device},
    {"CUDA", "devices are busy or unavailable", &no_device},
    {"CUDA", "only supported with GPUs, no GPUs found", &no_device},
    {"CANN", "Set device failed, invalid device", &no_device},
    {"CUDA", "CUDA error: ", &device_error},
    {"CUDA", "cuDNN error: ", &device_error},
    {"CUDA", "CUDA driver error: ", &device_error},
    {"CUDA", "Triton Error [CUDA]", &device_error},
    {"CUDA", "HIP error: ", &device_error},
    {"ROCm", "HW Exception by GPU node", &device_error},
    {"CANN", "aicore exception", &device_error},
    {"CANN", "aivec error exception", &device_error},
    {"CANN", "AICore error", &device_error},
    {"CANN", "vector core exception", &device_error},

    /* The job's own code and settings. */
    {"NCCL", "Duplicate GPU detected", &shared_device},
    {"NCCL", "Multiple Ranks are using the same GPU", &shared_device},
    {"PyTorch", "The server socket has failed to listen", &port_in_use},
    {"PyTorch", "Address already in use", &port_in_use},
    {"PyTorch", "EADDRINUSE", &port_in_use},
    {"HCCL", "EJ0003", &port_in_use},
    {"NCCL", "Bootstrap : no socket interface found", &no_interface},
    {"NCCL", "NET/Socket : no interface found", &no_interface},
    {"NCCL", "verify NCCL_OOB_NET_IFNAME", &no_interface},
    {"Gloo", "Unable to find address for", &no_interface},
    {"Gloo", "Unable to find interface for", &no_interface},
    {"NCCL", "Mismatched NCCL version detected", &nccl_setup},
    {"NCCL", "Failed to bind NVLink SHARP", &nccl_setup},
    {"NCCL", "WARN Error: network {*} not found", &nccl_setup},
    {"NCCL", "WARN Failed to initialize any NET plugin", &nccl_setup},
    {"NCCL", "WARN failed to peer with device", &nccl_setup},
    {"NCCL", "Bootstrap Root : mismatch", &nccl_setup},
    {"NCCL", "Cuda failure ", &device_error},
    {"NCCL", "essage truncated : receiv", &mismatch},
    {"NCCL", "collective mismatch error", &mismatch},
    {"PyTorch", "Detected mismatch between collectives on ranks", &mismatch},
    {"PyTorch", "DDP expects same model across all ranks", &mismatch},
    {"Gloo", "op.preamble.length <= op.nbytes", &mismatch},
    {"HCCL", "EI0005", &mismatch},
    {"HCCL", "EI0001", &hccl_setup},
    {"HCCL", "EI0004", &hccl_setup},
    {"HCCL", "EI0014", &hccl_setup},
    {"HCCL", "EJ0001", &hccl_setup},
    {"PyTorch", "Expected to have finished reduction in the prior iteration", &unused_parameters},
    {"PyTorch", "Expected to mark a variable ready only once", &unused_parameters},
    {"Megatron", "found NaN in local", &not_a_number},
    {"Megatron", "found Inf in local", &not_a_number},
    {"DeepSpeed", "Current loss scale already at minimum", &not_a_number},
    {"nccl-tests", "# Out of bounds values : 0 OK", &healthy},
    {"nccl-tests", "# Out of bounds values : {*}FAILED", &wrong_values},
    {"PyTorch", "DataLoader worker (pid {*}is killed by signal: Terminated", &aborted},
    {"PyTorch", "DataLoader worker (pid", &loader_died},
    {"Python", "Fatal Python error: Aborted", &aborted},
    {"Python", "Fatal Python error: ", &meaning_crash},
    {"UCX", "Caught signal {signal} (", &meaning_crash},

    /* The fabric. Status 5 is a flush, which follows any other. */
    {"NCCL", "Got completion from peer {peer}<{*}with status=5 ", &aborted},
    {"NCCL", "Got completion from peer {peer}<{*}with error 5,", &aborted},
    {"NCCL", "Got completion from peer {peer}<{*}WR_FLUSH_ERR", &aborted},
    {"NCCL", "Got completion from peer {peer}<{*}with status=12 ", &rdma_retries},
    {"NCCL", "Got completion from peer {peer}<{*}with error 12,", &rdma_retries},
    {"NCCL", "Got completion from peer {peer}<{*}_RETRY_EXC_ERR", &rdma_retries},
    {"NCCL", "Got completion with error 12,", &rdma_retries},
    {"NCCL", "Got completion from peer {peer}<{*}with status=4 ", &rdma_protection},
    {"NCCL", "Got completion from peer {peer}<{*}with error 4,", &rdma_protection},
    {"NCCL", "Got completion from peer {peer}<{*}LOC_PROT_ERR", &rdma_protection},
    {"NCCL", "Got completion with error 4,", &rdma_protection},
    {"NCCL", "WARN NET/IB{*}Got completion from peer {peer}<", &rdma_error},
    {"NCCL", "WARN NET/IB{*}Got completion with error", &rdma_error},
    {"NCCL", "NET/IB{*}async fatal event", &rdma_error},
    {"NCCL", "WARN NET/OFI Request {*}completed with error", &rdma_error},
    {"NCCL", "NET/IB : {device} Got {*}async event{*}port error", &meaning_link_down},
    {"NCCL", "onnect to {peer}<{*}failed", &no_connection},
    {"NCCL", "socketPollConnect: Connect to {peer}<", &no_connection},
    {"NCCL", "connect to {peer}<{*}exceeded error retry count", &no_connection},
    {"NCCL", "NCCL INFO Using network Socket", &meaning_tcp_fallback},
    {"NCCL", " via NET/Socket", &meaning_tcp_fallback},
    {"HCCL", "EI0013{*}server {host}, device ID {device},{*}Peer information: server {peer},",
     &rdma_retries},
    {"HCCL", "EI0013", &rdma_error},
    {"HCCL", "error cqe status", &rdma_error},
    {"HCCL", "Location[IP/ID]:[{host}/{device}]{*}Heartbeat Lost", &heartbeat_lost},
    {"HCCL", "serverId[{host}], deviceId[{device}], Heartbeat Lost", &heartbeat_lost},
    {"HCCL", "|  {peer}({*})   |{*}|   {host}({*}time out", &no_connection},
    {"HCCL", "EI0006", &no_connection},
    {"Gloo", "connectFullMesh failed", &no_connection},
    {"Gloo", "timed out connecting: ", &no_connection},

    /* Waits. */
    {"PyTorch", "Watchdog caught collective operation timeout: ", &collective_timeout},
    {"PyTorch", "detected by watchdog at work", &collective_timeout},
    {"PyTorch", "Timeout at NCCL work: ", &collective_timeout},
    {"PyTorch", "due to a collective timeout from this local rank", &collective_timeout},
    {"PyTorch", "failed to pass monitoredBarrier", &collective_timeout},
    {"PyTorch", "watchdog got stuck for", &collective_timeout},
    {"PyTorch", "Heartbeat monitor timed out", &collective_timeout},
    {"PyTorch", "Received a dump signal due to a collective timeout", &meaning_dump_signal},
    {"PyTorch", "Received a global dump signal", &meaning_dump_signal},
    {"PyTorch", "Observed flight recorder dump signal", &meaning_dump_signal},
    {"PyTorch", "successfully reached monitoredBarrier", &meaning_dump_signal},
    {"PyTorch", "Last enqueued NCCL work: ", &meaning_dump_signal},
    {"Gloo", "Timed out waiting {*}ms for {operation} operation to complete", &collective_timeout},
    {"HCCL", "EI0002", &collective_timeout},
    {"DeepEP", "DeepEP timeout", &collective_timeout},
    {"DeepEP", "DeepEP error: CPU recv timeout", &collective_timeout},
    {"SGLang", "atchdog timeout (self.watchdog_timeout", &stood_still},
    {"vLLM", "TimeoutError: RPC call to {*} timed out", &stood_still},
    {"torch_npu", "(PID:{pid}, Device:{device}, RankID:{rank})", &context},

    /* What follows from another's failure. */
    {"Gloo", "Connection closed by peer [{peer}]", &peer_closed},
    {"Gloo", "Connection closed by peer", &peer_closed},
    {"Gloo", "Read error [{peer}]", &peer_closed},
    {"Gloo", "gloo/transport{*}Connection reset by peer", &peer_closed},
    {"Gloo", "gloo/transport{*}Broken pipe", &peer_closed},
    {"Gloo", "gloo/transport{*}Socket {*}closed", &peer_closed},
    {"Gloo", "Application timeout caused pair closure", &peer_closed},
    {"NCCL", "Connection closed by remote peer {peer}<", &peer_closed},
    {"NCCL", "remote process exited or there was a network error", &peer_closed},
    {"NCCL", "ncclRemoteError", &peer_closed},
    {"NCCL", "WARN {*}Connection reset by peer", &peer_closed},
    {"PyTorch", "Connection was likely closed", &peer_closed},
    {"PyTorch", "ailed to recv, got 0 bytes", &peer_closed},
    {"PyTorch", "recvValue failed on", &peer_closed},
    {"PyTorch", "sendBytes failed on", &peer_closed},
    {"PyTorch", "Failed to check the \"should dump\" flag", &peer_closed},
    {"PyTorch", "DistNetworkError: Connection reset by peer", &peer_closed},
    {"PyTorch", "DistNetworkError: Broken pipe", &peer_closed},
    {"PyTorch", "RuntimeError: Connection reset by peer", &peer_closed},
    {"PyTorch", "RuntimeError: Broken pipe", &peer_closed},
    {"PyTorch", "RendezvousConnectionError", &peer_closed},
    {"PyTorch", "RendezvousClosedError", &peer_closed},
    {"PyTorch", "NCCL communicator was aborted", &aborted},
    {"PyTorch", "Error waiting on exit barrier", &aborted},
    {"Horovod", "Horovod has been shut down", &aborted},
    {"CANN", "SUSPECT REMOTE ERROR", &aborted},
    {"CANN", "FORCE STOP", &aborted},
    {"PyTorch", "retrieving ncclUniqueId from", &collective_timeout},
    {"PyTorch", "seconds waiting for clients", &rendezvous},
    {"PyTorch", "The client socket has timed out after", &rendezvous},
    {"PyTorch", "RendezvousTimeoutError", &rendezvous},
    {"PyTorch", "Timed out initializing process group in store based barrier", &rendezvous},
    {"PyTorch", "Error: Socket Timeout", &rendezvous},
    {"PyTorch", "Error: wait timeout after", &rendezvous},
    {"PyTorch", "Error: connect() timed out", &rendezvous},
    {"NCCL", "NCCL error in: ", &meaning_nccl_error},
    {"NCCL", "NCCL error: ", &meaning_nccl_error},
    {"NCCL", "ncclSystemError", &meaning_nccl_error},
    {"NCCL", "ncclInternalError", &meaning_nccl_error},
    {"NCCL", "ncclUnhandledCudaError", &meaning_nccl_error},
    {"NCCL", "ncclInvalidUsage", &meaning_nccl_error},
    {"NCCL", "Test NCCL failure", &meaning_nccl_error},
    {"torch_npu", "HCCL function error: hcclCommInit", &hccl_start},
    {"torch_npu", "HCCL function error: HcclCommInit", &hccl_start},
    {"torch_npu", "HCCL function error: ", &hccl_error},
    {"torch_npu", "HCCL error in: ", &hccl_error},

    /* Launchers. */
    {"torchrun", "Sending process {pid} closing signal", &stopped},
    {"torchrun", "Unable to shutdown process {pid} via", &stopped},
    {"torchrun", "failed (exitcode: {code}) local_rank: {local} (pid: {pid})", &exited},
    {"torchrun", "^exitcode {*}: {code} (pid: {pid})", &exited},
    {"PyTorch", "-- Process {local} terminated with the following error", &context},
    {"torchrun", "^host {*}: {host}", &context},
    {"torchrun", "^time      : ", &context},
    {"torchrun", "^rank {*}: {rank} (local_rank: {local})", &context},
    {"torchrun", "worker group successfully finished", &healthy},
    {"PyTorch", "process {local} terminated with signal SIG", &exited},
    {"PyTorch", "process {local} terminated with exit code {code}", &exited},
    {"Open MPI",
     "noticed that process rank {rank} with PID {*}on node {host} exited on signal {signal}",
     &exited},
    {"Slurm", "srun: error: {host}: task {task}: Exited with exit code {code}", &exited},
    {"Slurm", "srun: error: {host}: task {task}: ", &exited},
    {"Slurm", "srun: error: {host}: tasks {*}: Exited with exit code {code}", &exited},
    {"Slurm", "srun: error: {host}: tasks ", &exited},
    {"DeepSpeed", "exits with return code = {code}", &exited},
    {"sh", ": line {*}: {pid} Killed", &exited},
    {"sh", ": line {*}: {pid} Segmentation fault ", &exited},
    {"sh", ": line {*}: {pid} Bus error ", &exited},
    {"sh", "^Killed$", &exited},
    {"Lightning", "[rank: {rank}] Child process with PID {pid} terminated with code {code}",
     &exited},
    {"Ray", "ActorDiedError", &peer_died},
    {"Ray", "RayActorError", &peer_died},
    {"Ray", "A worker died or was killed while executing{*}Worker IP address: {peer} ", &peer_died},
    {"Ray", "address: {peer} {*}has been marked dead", &peer_died},
    {"Ray", "A worker died or was killed while executing", &peer_died},
    {"Slurm", "DUE TO TIME LIMIT", &time_limit},
    {"Slurm", "JobState=TIMEOUT", &time_limit},
    {"Slurm", "JobState=DEADLINE", &time_limit},
    {"Slurm", "DUE TO PREEMPTION", &preempted},
    {"Slurm", "DUE TO JOB REQUEUE", &preempted},
    {"Slurm", "JobState=PREEMPTED", &preempted},
    {"Slurm", "JobState=NODE_FAIL", &node_failure},
    {"Slurm", "JobState=BOOT_FAIL", &node_failure},
    {"Slurm", "DUE TO TASK FAILURE", &job_failed},
    {"Slurm", "JobState=FAILED", &job_failed},
    {"Slurm", "Job step aborted", &job_failed},
    {"Slurm", "*** JOB {*} CANCELLED AT ", &cancelled},
    {"Slurm", "JobState=CANCELLED", &cancelled},
    {"Slurm", "*** STEP {*} CANCELLED AT ", &job_failed},
    {"Slurm", "JobState=COMPLETED", &healthy},
    {"torchrun", "death signal, shutting down workers", &cancelled},
    {"torchrun", "SignalException: Process {*}got signal", &cancelled},
    {"Python", "^KeyboardInterrupt", &cancelled},
    {"Python", "CalledProcessError: Command{*}torchrun", &job_failed},
    {"Python", "CalledProcessError: Command{*}python", &job_failed},
    {"Python", "ProcessRaisedException", &job_failed},
    {"Python", "^Segmentation fault", &job_failed},
    {"Python", "(core dumped)", &job_failed},
    {"pdsh", "ssh exited with exit code", &job_failed},
    {"Open MPI", "Primary job  terminated normally, but", &job_failed},
    {"Open MPI", "MPI_ABORT was invoked", &job_failed},
    {"Open MPI", "exited with non-zero status", &job_failed},
    {"MPICH", "BAD TERMINATION OF ONE OF YOUR", &job_failed},
    {"vLLM", "EngineDeadError", &job_failed},
    {"vLLM", "Engine core initialization failed", &job_failed},
    {"vLLM", "WorkerProc initialization failed", &job_failed},
    {"vLLM", "died unexpectedly, shutting down", &job_failed},
    {"PyTorch", "CheckpointException ranks:", &job_failed},
    {"PyTorch", "watchdog thread terminated with exception", &job_failed},
    {"C++", "what(): ", &uncaught},
    {"nvidia-smi", "| NVIDIA-SMI {*}Driver Version", &healthy},

    /* The marks of an error in the usual loggers. */
    {"any", "[ERROR]", &meaning_unknown},
    {"any", "^ERROR", &meaning_unknown},
    {"any", "^FATAL", &meaning_unknown},
    {"any", "^CRITICAL", &meaning_unknown},
    {"any", " ERROR ", &meaning_unknown},
    {"any", "|ERROR|", &meaning_unknown},
    {"any", ":ERROR:", &meaning_unknown},
    {"any", " FATAL ", &meaning_unknown},
    {"any", "[FATAL]", &meaning_unknown},
    {"any", " CRITICAL ", &meaning_unknown},
    {"any", "[CRITICAL]", &meaning_unknown},
    {"any", "^Error: ", &meaning_unknown},
    {"any", "^error: ", &meaning_unknown},
    {"any", "^Fatal", &meaning_unknown},
    {"any", "^fatal", &meaning_unknown},
    {"any", ": error: ", &meaning_unknown},
    {"any", "NCCL WARN ", &meaning_unknown},
    {"any", "loss: nan", &meaning_unknown},
    {"any", "loss=nan", &meaning_unknown},
    {"any", "'loss': nan", &meaning_unknown},
    {"any", "^Aborted", &meaning_unknown},
};
const int message_kind_count = COUNT_OF(message_kinds);

const struct meaning *meaning_named(const char *name)
{
    for (int i = 0; i < message_kind_count; i++)
        if (strcmp(message_kinds[i].meaning->name, name) == 0)
            return message_kinds[i].meaning;
    const struct meaning *without_rows[] = {&meaning_exception, &meaning_standout, &meaning_stack};
    for (size_t i = 0; i < COUNT_OF(without_rows); i++)
        if (strcmp(without_rows[i]->name, name) == 0)
            return without_rows[i];
    return &meaning_unknown;
}

struct message message_new(const struct meaning *meaning)
{
    return (struct message){.meaning = meaning,
                            .rank = -1,
                            .local_rank = -1,
                            .task = -1,
                            .pid = -1,
                            .count = 1,
                            .member = -1,
                            .awaited = -1,
                            .sequence = NAN,
                            .entered = NAN};
}

const char *fault_name(enum whose_fault fault)
{
    static const char *const names[] = {NULL, "code", "setting", "machine"};
    return names[fault];
}

void message_free(struct message *message)
{
    char **texts[] = MESSAGE_TEXTS(message);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        free(*texts[i]);
}
