#include "probes/node/stacks/symbols.h"

#include <elf.h>
#include <string.h>

enum { MOST_SEGMENTS = 32, MOST_TAGS = 128, LONGEST_CHAIN = 64 };

static void read_dynamic(struct symbols *symbols, const Elf64_Phdr *segment)
{
    Elf64_Dyn tags[MOST_TAGS];
    size_t count = MIN(segment->p_memsz / sizeof *tags, MOST_TAGS);
    if (!remote_read(symbols->remote, symbols->bias + segment->p_vaddr, tags, count * sizeof *tags))
        return;
    for (size_t i = 0; i < count && tags[i].d_tag != DT_NULL; i++) {
        /* glibc's loader relocates these in place, and musl's does not. */
        uint64_t address = tags[i].d_un.d_ptr;
        address += address < symbols->bias ? symbols->bias : 0;
        if (tags[i].d_tag == DT_GNU_HASH)
            symbols->hash_table = address;
        else if (tags[i].d_tag == DT_SYMTAB)
            symbols->symbols = address;
        else if (tags[i].d_tag == DT_STRTAB)
            symbols->strings = address;
    }
}

bool symbols_open(struct symbols *symbols, const struct remote *remote, uint64_t start)
{
    Elf64_Ehdr header;
    Elf64_Phdr segments[MOST_SEGMENTS];
    *symbols = (struct symbols){.remote = remote};
    if (!remote_read(remote, start, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_phnum > MOST_SEGMENTS ||
        !remote_read(remote, start + header.e_phoff, segments, header.e_phnum * sizeof *segments))
        return false;
    for (int i = header.e_phnum - 1; i >= 0; i--)
        if (segments[i].p_type == PT_LOAD)
            symbols->bias = start - (segments[i].p_vaddr - segments[i].p_offset);
    for (int i = 0; i < header.e_phnum; i++)
        if (segments[i].p_type == PT_DYNAMIC)
            read_dynamic(symbols, &segments[i]);
    return symbols->hash_table && symbols->symbols && symbols->strings;
}

static uint64_t address_if_named(const struct symbols *symbols, uint64_t index, const char *name)
{
    Elf64_Sym symbol;
    char text[32];
    size_t length = MIN(strlen(name) + 1, sizeof text);
    bool is_named = remote_read(symbols->remote, symbols->symbols + index * sizeof symbol, &symbol,
                                sizeof symbol) &&
                    remote_read(symbols->remote, symbols->strings + symbol.st_name, text, length) &&
                    memcmp(text, name, length) == 0;
    return is_named && symbol.st_shndx != SHN_UNDEF ? symbols->bias + symbol.st_value : 0;
}

uint64_t symbols_find(const struct symbols *symbols, const char *name)
{
    struct {
        uint32_t bucket_count, first_symbol, bloom_words, bloom_shift;
    } table;
    uint32_t hash = 5381, first, entry = 0;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (uint8_t)*at;
    if (!remote_read(symbols->remote, symbols->hash_table, &table, sizeof table) ||
        !table.bucket_count)
        return 0;
    uint64_t buckets = symbols->hash_table + sizeof table + table.bloom_words * sizeof(uint64_t);
    uint64_t chain = buckets + ((uint64_t)table.bucket_count - table.first_symbol) * sizeof entry;
    if (!remote_read(symbols->remote, buckets + hash % table.bucket_count * sizeof first, &first,
                     sizeof first) ||
        first < table.first_symbol)
        return 0;
    uint64_t address = 0;
    for (uint64_t i = first; !address && !(entry & 1) && i - first < LONGEST_CHAIN; i++) {
        if (!remote_read(symbols->remote, chain + i * sizeof entry, &entry, sizeof entry))
            break;
        address = (entry | 1) == (hash | 1) ? address_if_named(symbols, i, name) : 0;
    }
    return address;
}
