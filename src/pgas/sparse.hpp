// A standard hash table keeps the buckets of its largest size, unless it is told otherwise.
#pragma once

namespace weft::pgas {

// Call it after an erase. It takes constant time on average.
template <class Table>
void shrink_if_sparse(Table& table) {
  if (table.bucket_count() > 8 * table.size() + 256) table.rehash(2 * table.size());
}

}  // namespace weft::pgas
