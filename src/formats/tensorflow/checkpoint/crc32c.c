#include "formats/tensorflow/checkpoint/crc32c.h"

#include "base/memory.h"

#define POLYNOMIAL 0x82F63B78u

void graft_crc_init(graft_crc_tables *tables) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? POLYNOMIAL : 0);
        tables->rows[0][byte] = crc;
    }
    for (size_t row = 1; row < GRAFT_COUNT(tables->rows); row++)
        for (size_t byte = 0; byte < 256; byte++) {
            uint32_t crc = tables->rows[row - 1][byte];
            tables->rows[row][byte] = crc >> 8 ^ tables->rows[0][crc & 0xff];
        }
}

/* Sixteen bytes at a time, whose lookups do not wait for one another ("slicing by 16"). */
uint32_t graft_crc_extend(const graft_crc_tables *tables, uint32_t crc, graft_string bytes) {
    size_t at = 0;
    crc = ~crc;
    for (; bytes.size - at >= 16; at += 16) {
        uint64_t first = graft_load_word(bytes.data + at) ^ crc,
                 second = graft_load_word(bytes.data + at + 8);
        crc = 0;
        GRAFT_UNROLL for (size_t i = 0; i < 8; i++) {
            crc ^= tables->rows[15 - i][first >> 8 * i & 0xff] ^ tables->rows[7 - i][second >> 8 * i & 0xff];
        }
    }
    for (; at < bytes.size; at++)
        crc = crc >> 8 ^ tables->rows[0][(crc ^ (unsigned char)bytes.data[at]) & 0xff];
    return ~crc;
}
