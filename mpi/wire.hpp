#pragma once

// Records as bytes, for messages between ranks. All ranks run the same program, so plain memory images will do, and
// they let rank 0 read thousands of reports in the time that a text format would take for a few dozen.

#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

namespace fabricvet::mpi {

template <class T>
concept Scalar = std::is_arithmetic_v<T> || std::is_enum_v<T>;

template <class T>
concept Sequence = requires(T value) {
  value.resize(0);
};

template <class T>
void encode_to(std::string& bytes, const T& value) {
  if constexpr (Scalar<T>) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else if constexpr (Sequence<T>) {
    encode_to(bytes, static_cast<std::uint64_t>(value.size()));
    for (const auto& element : value) encode_to(bytes, element);
  } else {
    T::fields(value, [&](const char*, const auto& field, const char*) { encode_to(bytes, field); });
  }
}

template <class T>
void decode_from(std::string_view& bytes, T& value) {
  const auto require = [&](std::uint64_t length) {
    if (length > bytes.size()) throw std::runtime_error("a message is cut short: do all nodes run the same fabricvet?");
  };
  if constexpr (Scalar<T>) {
    require(sizeof value);
    std::memcpy(&value, bytes.data(), sizeof value);
    bytes.remove_prefix(sizeof value);
  } else if constexpr (Sequence<T>) {
    std::uint64_t size = 0;
    decode_from(bytes, size);
    require(size);
    value.resize(size);
    for (auto& element : value) decode_from(bytes, element);
  } else {
    T::fields(value, [&](const char*, auto& field, const char*) { decode_from(bytes, field); });
  }
}

template <class T>
std::string encode(const T& value) {
  std::string bytes;
  encode_to(bytes, value);
  return bytes;
}

template <class T>
T decode(std::string_view bytes) {
  T value{};
  decode_from(bytes, value);
  return value;
}

}  // namespace fabricvet::mpi
