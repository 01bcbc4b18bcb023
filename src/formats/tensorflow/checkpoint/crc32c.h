/* CRC-32C, the checksum of a checkpoint's blocks and tensors. */
#ifndef GRAFT_FORMATS_TENSORFLOW_CHECKPOINT_CRC32C_H
#define GRAFT_FORMATS_TENSORFLOW_CHECKPOINT_CRC32C_H

#include "graft/base.h"

/* Row n says what a byte adds to the checksum when n more bytes follow it. */
typedef struct graft_crc_tables {
    uint32_t rows[16][256];
} graft_crc_tables;

void graft_crc_init(graft_crc_tables *tables);

/* The checksum of more bytes, given that of those before them. That of none is 0. */
uint32_t graft_crc_extend(const graft_crc_tables *tables, uint32_t crc, graft_string bytes);

/* The form in which files store a checksum. */
static inline uint32_t graft_crc_masked(uint32_t crc) {
    return (crc >> 15 | crc << 17) + 0xA282EAD8u;
}

/* Four bytes at any address, as a little-endian number. */
static inline uint32_t graft_load_fixed32(const char *at) {
    const unsigned char *bytes = (const unsigned char *)at;
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

#endif
