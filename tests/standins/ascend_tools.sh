#!/bin/sh
# Stands in for npu-smi, hccn_tool and msprof, by the name that it is called by. Its output is
# synthetic, in their published layouts. A file in /dev/shm switches on each fault of a host.
number=$(hostname | tr -dc 0-9)
# In a container the chips are 4 to 7, with the logic ids 0 to 3.
first=$([ -e /dev/shm/container ] && echo 4 || echo 0)

list_npus() {
    echo "| npu-smi 25.2.0   Version: $(cat /dev/shm/driver 2> /dev/null || echo 25.2.0) |"
    echo "| NPU  Name   | Health | Power(W) Temp(C) |"
    echo "| Chip Phy-ID | Bus-Id | AICore(%) HBM-Usage(MB) |"
    for npu in $(seq "$first" $((first + 3))); do
        echo "| $((npu / 2)) Ascend910 | OK | 100 40 |"
        echo "| $((npu % 2)) $npu | 0000:A$npu:00.0 | 0 10/ 20 |"
    done
    echo "| NPU Chip | Process id | Process memory(MB) |"
    cat /dev/shm/processes 2> /dev/null
}

npu_smi() {
    far=$([ -e /dev/shm/unlinked ] && echo SYS || echo HCCS_SW)
    case $* in
    info) list_npus ;;
    "info -m")
        printf '\tNPU ID   Chip ID   Chip Logic ID   Chip Phy-ID   Chip Name\n'
        for npu in $(seq "$first" $((first + 3))); do
            printf '\t%s   %s   %s   %s   Ascend910\n' $((npu / 2)) $((npu % 2)) $((npu - first)) "$npu"
            [ $((npu % 2)) = 0 ] || printf '\t%s   2   -   -   Mcu\n' $((npu / 2))
        done
        ;;
    "info -t topo")
        printf '%s\n' "  Phy-ID0 Phy-ID1 Phy-ID2 Phy-ID3" "Phy-ID0 X SIO HCCS_SW $far" "Phy-ID1 SIO X HCCS_SW HCCS_SW" \
            "Phy-ID2 HCCS_SW HCCS_SW X SIO" "Phy-ID3 $far HCCS_SW SIO X" "Legend:" "  X = Self" "  SIO = The SIO bus"
        ;;
    "info -t board -i "*)
        printf '\tFirmware Version : 7.7.0.1.231\n\tPCI Device ID : 0xD803\n'
        printf '\tCompatibility : %s\n' "$([ -e "/dev/shm/misfit$5" ] && echo NOK || echo OK)"
        ;;
    esac
}

hccn_tool() {
    case $3 in
    -link) echo "link status: $([ -e "/dev/shm/down$2" ] && echo DOWN || echo UP)" ;;
    -ip) printf 'ipaddr:10.9.%s.%s\nnetmask:255.255.0.0\n' "$number" "$2" ;;
    -tls) echo "dev_id:$2, tls switch[$([ -e "/dev/shm/tls$2" ] && echo 1 || echo 0)](0:disable, 1:enable)" ;;
    -speed) echo "Speed: 200000 Mb/s" ;;
    -ping)
        case "10.9.$number.$2 $6" in *"${DEAD_PORT:-none}"*) exec sleep 999 ;; esac
        printf 'device %s PING %s\nrecv seq=0,time=1.418000ms\n' "$2" "$6"
        printf 'recv seq=%s,time=0.0%s0000ms\n' 1 4 2 5
        echo "3 packets transmitted, 3 received, 0.00% packet loss"
        ;;
    esac
}

msprof() {
    echo "$*" >> /dev/shm/msprof-calls
    for word; do
        case $word in
        --output=*) folder=${word#*=}/PROF_$$/mindstudio_profiler_output ;;
        --sys-devices=*) devices=$(echo "${word#*=}" | sed 's/all/0,1,2,3/; s/,/ /g') ;;
        esac
    done
    case $devices in 1*) [ ! -e /dev/shm/hangs ] || { sleep 999 & trap '' INT; wait; } ;; esac
    [ ! -e /dev/shm/fails ] || { echo "[ERROR] The device is busy"; exit 1; }
    case $devices in *[4-9]*) echo "[ERROR] Argument --sys-devices: invalid value" && exit 1 ;; esac
    [ ! -e /dev/shm/unparsed ] || { printf '[WARNING] No analysis script found in /x\n[INFO] Process finished\n'; exit 0; }
    [ ! -e /dev/shm/offline ] || echo "[WARNING] The following devices(2) are offline and will not collect."
    mkdir -p "$folder"
    head -c 3000000 /dev/zero > "$folder/msprof_1.json"
    {
        echo "Device_id,Mode,Max,Min,Average"
        for npu in ${devices:-0}; do
            echo "$npu,Tx (MB/s),0,0,$([ -e "/dev/shm/slow$npu" ] && echo 2000 || echo "2010$npu")"
        done
    } > "$folder/hccs_20260105.csv"
}

"$(basename "$0" | tr - _)" "$@"
