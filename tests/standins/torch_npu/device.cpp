/*
 * A device and a collective backend for PyTorch, so that its real futures, autograd threads and
 * DDP run against them. Memory is the host's, and operators run at once. All that has to do with
 * streams and time is asked of runtime.py.
 */
#include <ATen/EmptyTensor.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <ATen/native/CPUFallback.h>
#include <c10/core/CPUAllocator.h>
#include <torch/csrc/distributed/c10d/ProcessGroup.hpp>
#include <torch/library.h>

namespace
{
using at::Tensor;
using Tensors = std::vector<Tensor>;
using WorkPointer = c10::intrusive_ptr<c10d::Work>;

constexpr auto TYPE = c10::DeviceType::PrivateUse1;
constexpr int DEVICES = 4;

int64_t (*python)(const char *what, int64_t a, int64_t b, int64_t c);
thread_local c10::DeviceIndex current_device;
thread_local int64_t current_streams[DEVICES];
thread_local bool is_in_operator;
std::atomic<int64_t> used_bytes, peak_bytes;

int64_t ask(const char *what, int64_t a = 0, int64_t b = 0, int64_t c = 0)
{
    int64_t answer = python(what, a, b, c);
    TORCH_CHECK(answer >= 0, "The Inner error is reported as above. The process exits");
    return answer;
}

c10::Stream stream_of(c10::DeviceIndex device, int64_t id)
{
    return c10::Stream(c10::Stream::UNSAFE, c10::Device(TYPE, device), id);
}

/* A block that was used on another stream is free again only once that stream has caught up. */
struct Block {
    std::vector<char> bytes;
    std::optional<c10::Stream> other_stream;
};

struct Allocator : c10::Allocator {
    static void release(void *context)
    {
        std::unique_ptr<Block> block(static_cast<Block *>(context));
        int64_t size = static_cast<int64_t>(block->bytes.size());
        if (block->other_stream && python)
            ask("free later", block->other_stream->device_index(), block->other_stream->id(), size);
        else
            used_bytes -= size;
    }

    c10::DataPtr allocate(size_t size) override
    {
        auto *block = new Block{std::vector<char>(size), {}};
        peak_bytes = std::max(peak_bytes.load(), used_bytes += static_cast<int64_t>(size));
        return {block->bytes.data(), block, release, c10::Device(TYPE, current_device)};
    }

    void copy_data(void *to, const void *from, size_t size) const override
    {
        default_copy_data(to, from, size);
    }
} allocator;

// clang-format off
struct Guard : c10::impl::DeviceGuardImplInterface {
    using Device = c10::Device;
    using Stream = c10::Stream;
    c10::DeviceType type() const override { return TYPE; }
    c10::DeviceIndex deviceCount() const noexcept override { return DEVICES; }
    Device getDevice() const override { return {TYPE, current_device}; }
    Device exchangeDevice(Device to) const override { return {TYPE, std::exchange(current_device, to.index())}; }
    void setDevice(Device to) const override { current_device = to.index(); }
    void uncheckedSetDevice(Device to) const noexcept override { current_device = to.index(); }
    Stream getStream(Device on) const override { return stream_of(on.index(), current_streams[on.index()]); }
    Stream getDefaultStream(Device on) const override { return stream_of(on.index(), 0); }
    Stream getStreamFromGlobalPool(Device on, bool) const override { return stream_of(on.index(), ask("pooled stream", on.index())); }
    Stream exchangeStream(Stream to) const override { return stream_of(to.device_index(), std::exchange(current_streams[to.device_index()], to.id())); }
    void record(void **event, const Stream &on, c10::DeviceIndex, c10::EventFlag) const override { *event = reinterpret_cast<void *>(ask("record", on.device_index(), on.id())); }
    void block(void *event, const Stream &on) const override { ask("block", on.device_index(), on.id(), reinterpret_cast<int64_t>(event)); }
    void recordDataPtrOnStream(const c10::DataPtr &data, const Stream &on) const override
    {
        if (auto *block = data.cast_context<Block>(Allocator::release))
            block->other_stream = on;
    }
};

struct Hooks : at::PrivateUse1HooksInterface {
    bool isBuilt() const override { return true; }
    bool isAvailable() const override { return true; }
    bool hasPrimaryContext(c10::DeviceIndex) const override { return true; }
    bool isPinnedPtr(const void *) const override { return false; }
    c10::Allocator *getPinnedMemoryAllocator() const override { return c10::GetCPUAllocator(); }
};
// clang-format on

C10_REGISTER_GUARD_IMPL(PrivateUse1, Guard);

Tensor empty_strided(at::IntArrayRef size, at::IntArrayRef stride,
                     std::optional<at::ScalarType> type, std::optional<at::Layout>,
                     std::optional<at::Device> device, std::optional<bool>)
{
    c10::OptionalDeviceGuard guard(device && device->has_index() ? device : std::nullopt);
    return at::detail::empty_strided_generic(size, stride, &allocator,
                                             c10::DispatchKeySet(c10::DispatchKey::PrivateUse1),
                                             c10::dtype_or_default(type));
}

Tensor empty(at::IntArrayRef size, std::optional<at::ScalarType> type, std::optional<at::Layout>,
             std::optional<at::Device> device, std::optional<bool>, std::optional<at::MemoryFormat>)
{
    return empty_strided(size, c10::contiguous_strides(size), type, {}, device, {});
}

Tensor on_host(const Tensor &tensor)
{
    return at::from_blob(tensor.data_ptr(), tensor.sizes(), tensor.strides(), tensor.scalar_type());
}

Tensor copy_from(const Tensor &from, const Tensor &to, bool non_blocking)
{
    if (to.is_cpu() && !is_in_operator)
        ask("copy to host", from.device().index(), non_blocking);
    on_host(to).copy_(on_host(from));
    return to;
}

Tensor copy_resized(const Tensor &from, const Tensor &to)
{
    return copy_from(from, to.resize_(from.sizes()), true);
}

at::Scalar item(const Tensor &tensor)
{
    return tensor.cpu().item();
}

void run_on_host(const c10::OperatorHandle &op, torch::jit::Stack *stack)
{
    bool outer = std::exchange(is_in_operator, true);
    at::native::cpu_fallback(op, stack);
    is_in_operator = outer;
}

/* As NCCL's: it keeps its tensors, a wait holds up only the stream, and its future is complete. */
struct Work : c10d::Work {
    int64_t end;
    c10::DeviceIndex device;
    Tensors outputs;
    c10::intrusive_ptr<c10::ivalue::Future> future;

    bool wait(std::chrono::milliseconds) override
    {
        return ask("block", device, current_streams[device], end), true;
    }

    bool isCompleted() override
    {
        return ask("query", end);
    }

    c10::intrusive_ptr<c10::ivalue::Future> getFuture() override
    {
        return ask("future", device, end), future;
    }
};

/* No data travels: each rank is given its own. */
struct Backend : c10d::Backend {
    using c10d::Backend::Backend;
    int64_t group = 0;
    c10::DeviceIndex device = 0;

    WorkPointer launch(const char *kind, Tensors outputs, int64_t detail, bool has_future = true)
    {
        device = outputs.empty() ? device : outputs[0].device().index();
        auto work = c10::make_intrusive<Work>();
        work->device = device;
        work->outputs = outputs;
        if (!(work->end = ask(kind, group, device, detail)))
            return nullptr;
        if (has_future) {
            c10::StreamGuard guard(stream_of(device, ask("stream of", work->end)));
            work->future = c10::make_intrusive<c10::ivalue::Future>(
                c10::ListType::ofTensors(), std::vector<c10::Device>{{TYPE, device}});
            work->future->markCompleted(outputs);
        }
        return work;
    }

    WorkPointer gather(Tensors outputs, const Tensor &input, bool is_async)
    {
        bool is_even = true;
        for (Tensor &output : outputs)
            if (output.numel() == input.numel())
                output.copy_(input.view_as(output));
            else
                is_even = false;
        return launch("collective", outputs, is_async, is_even);
    }

    // clang-format off
    using c10d::Backend::gather;
    const std::string getBackendName() const override { return "stand-in"; }
    bool supportsCoalescing() const override { return true; }
    void startCoalescing() override { ask("start batch", group); }
    WorkPointer endCoalescing() override { return launch("end batch", {}, 0); }
    WorkPointer send(Tensors &tensors, int peer, int) override { return launch("send", tensors, peer); }
    WorkPointer recv(Tensors &tensors, int peer, int) override { return launch("recv", tensors, peer); }
    WorkPointer barrier(const c10d::BarrierOptions &) override { return launch("barrier", {}, 0); }
    WorkPointer broadcast(Tensors &tensors, const c10d::BroadcastOptions &how) override { return launch("collective", tensors, how.asyncOp); }
    WorkPointer allreduce(Tensors &tensors, const c10d::AllreduceOptions &how) override { return launch("collective", tensors, how.asyncOp); }
    WorkPointer allreduce_coalesced(Tensors &tensors, const c10d::AllreduceCoalescedOptions &how) override { return launch("collective", tensors, how.asyncOp); }
    WorkPointer allgather(std::vector<Tensors> &to, Tensors &from, const c10d::AllgatherOptions &how) override { return gather(to[0], from[0], how.asyncOp); }
    WorkPointer _allgather_base(Tensor &to, Tensor &from, const c10d::AllgatherOptions &how) override { return gather(to.chunk(size_), from, how.asyncOp); }
    WorkPointer _reduce_scatter_base(Tensor &to, Tensor &, const c10d::ReduceScatterOptions &how) override { return launch("collective", {to}, how.asyncOp); }
    // clang-format on
};

void attach(const c10::intrusive_ptr<c10d::ProcessGroup> &group, int64_t number)
{
    auto backend = c10::make_intrusive<Backend>(group->getRank(), group->getSize());
    backend->group = number;
    group->setBackend(TYPE, c10d::ProcessGroup::BackendType::NCCL, backend);
}

TORCH_LIBRARY(standin, library)
{
    library.def("attach", attach);
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library)
{
    library.impl("empty.memory_format", empty);
    library.impl("empty_strided", empty_strided);
    library.impl("_copy_from", copy_from);
    library.impl("_copy_from_and_resize", copy_resized);
    library.impl("_local_scalar_dense", item);
    library.impl("as_strided", at::native::as_strided_tensorimpl);
    library.impl("view", at::native::view);
    library.impl("_reshape_alias", at::native::_reshape_alias);
    library.impl("resize_", at::native::resize_);
}

TORCH_LIBRARY_IMPL(_, PrivateUse1, library)
{
    library.fallback(torch::CppFunction::makeFromBoxedFunction<run_on_host>());
}
} // namespace

// clang-format off
extern "C" {
void open_device(decltype(python) answer) { python = answer; at::RegisterPrivateUse1HooksInterface(new Hooks); }
void close_device() { python = nullptr; }
int get_device() { return current_device; }
void set_device(int device) { current_device = static_cast<c10::DeviceIndex>(device); }
int64_t get_stream(int device) { return current_streams[device]; }
void set_stream(int device, int64_t id) { current_streams[device] = id; }
void free_bytes(int64_t size) { used_bytes -= size; }
int64_t most_bytes() { return peak_bytes; }
int aclrtSynchronizeEvent(int64_t event) { return !ask("expect finished", event); }
int aclrtEventElapsedTime(float *milliseconds, int64_t from, int64_t to) { *milliseconds = static_cast<float>(ask("time", to) - ask("time", from)) / 1e6F; return 0; }
}
