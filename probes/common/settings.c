#include "probes/common/settings.h"

#include <string.h>

#include "probes/common/text.h"

static bool is_among(const char *name, const char *const *names)
{
    size_t length = strcspn(name, "=");
    while (*names && (strlen(*names) != length || strncmp(*names, name, length) != 0))
        names++;
    return *names;
}

bool setting_is_collective(const char *name)
{
    static const char *const secrets[] = {"TOKEN", "SECRET", "PASSW", "_KEY", "CREDENTIAL", NULL};
    for (const char *const *word = secrets; *word; word++)
        if (memmem(name, strcspn(name, "="), *word, strlen(*word)))
            return false;
    return text_starts_with(name, "HCCL_") || text_starts_with(name, "NCCL_");
}

bool setting_is_mooncakes(const char *name)
{
    static const char *const names[] = {"ASCEND_AUTO_CONNECT",
                                        "ASCEND_ENABLE_USE_FABRIC_MEM",
                                        "ASCEND_USE_ASYNC_TRANSFER",
                                        "ASCEND_GLOBAL_RESOURCE_CONFIG",
                                        "ASCEND_CONNECT_TIMEOUT",
                                        "ASCEND_TRANSFER_TIMEOUT",
                                        "ASCEND_THREAD_POOL_SIZE",
                                        "ASCEND_USE_SHORT_CONNECTION",
                                        "ASCEND_BUFFER_POOL",
                                        "ASCEND_BASE_PORT",
                                        "ASCEND_RDMA_TC",
                                        "ASCEND_RDMA_SL",
                                        "MC_TRANSFER_TIMEOUT",
                                        "MC_USE_TENT",
                                        "MC_USE_TEV1",
                                        "MC_CUSTOM_TOPO_JSON",
                                        "MC_LOG_DIR",
                                        "MC_TE_METRIC",
                                        "MOONCAKE_CONFIG_PATH",
                                        "MOONCAKE_MASTER",
                                        NULL};
    return is_among(name, names);
}

bool setting_chooses_network(const char *name)
{
    static const char *const names[] = {
        "NCCL_SOCKET_IFNAME", "HCCL_SOCKET_IFNAME", "GLOO_SOCKET_IFNAME", "NCCL_IB_HCA",
        "NCCL_IB_DISABLE",    "NCCL_NET",           "NCCL_NET_PLUGIN",    NULL};
    return is_among(name, names);
}

bool setting_asks_for_vnpus(const char *name)
{
    static const char *const names[] = {"ASCEND_VNPU_SPECS", "ASCEND_RUNTIME_OPTIONS", NULL};
    return is_among(name, names);
}

bool setting_may_be_sent(const char *name)
{
    return setting_is_collective(name) || setting_is_mooncakes(name) ||
           setting_chooses_network(name) || setting_asks_for_vnpus(name) ||
           is_among(name, (const char *const[]){"RANK_TABLE_FILE", NULL});
}
