#include <millrace/detail/state_codec.h>

#include <algorithm>
#include <cstdlib>
#include <new>

#include "base/fail.h"
#include "values/unpacking.h"

namespace millrace::detail {

ByteWriter::~ByteWriter() { std::free(begin_); }

void ByteWriter::grow(std::size_t size) {
  const std::size_t used = bytes().size();
  const std::size_t capacity = std::max<std::size_t>(2 * (used + size), 256);
  auto* grown = static_cast<char*>(std::realloc(begin_, capacity));
  if (grown == nullptr) throw std::bad_alloc();
  begin_ = grown;
  end_ = grown + used;
  limit_ = grown + capacity;
}

void ByteWriter::insertSize(std::size_t start, std::size_t size) {
  writeNumber(size);
  // The number moves to the front, and over the one byte that was kept for it.
  std::rotate(begin_ + start, begin_ + start + size, end_);
  end_ = std::copy(begin_ + start, end_, begin_ + start - 1);
}

void throwDamagedState() { fail("the stored state does not have the form of its declared type"); }

void Codec<Value>::write(ByteWriter& out, Value& value) {
  std::string storage;
  const ValueView view = viewOf(value, storage);
  out.writeSized(packAll({&view, 1}));
}

void Codec<Value>::read(ByteReader& in, Value& value) {
  std::vector<ValueView> views;
  unpackAll(in.readSized(), views);
  if (views.size() != 1) throwDamagedState();
  value = toValue(views.front());
}

void Codec<OwnedTuple>::write(ByteWriter& out, OwnedTuple& tuple) {
  writeState(out, tuple.sourceUnit());
  writeState(out, tuple.sourceStream());
  writeState(out, tuple.fields());
  writeState(out, tuple.sourceTask());
  out.writeSized(packAll(tuple.views()));
}

void Codec<OwnedTuple>::read(ByteReader& in, OwnedTuple& tuple) {
  const auto info = std::make_shared<StreamInfo>();
  info->unit = readState<std::string>(in);
  info->stream = readState<std::string>(in);
  info->fields = readState<std::vector<std::string>>(in);
  const Delivery delivery{readState<int>(in), Delivery::kRestored, nullptr};
  std::vector<ValueView> views;
  unpackAll(in.readSized(), views);
  if (views.size() != info->fields.size()) throwDamagedState();
  tuple = Tuple(*info, views, &delivery).copy();
}

}  // namespace millrace::detail
