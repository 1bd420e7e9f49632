// How failures travel: thrown inside the shim, and turned into a status at its edge.

#pragma once

#include <array>
#include <cstdio>
#include <exception>
#include <string>
#include <vector>

#include "hgenai.h"

namespace hgenai {

struct Failure {
    hgenai_status status;
};

inline void require(bool condition, hgenai_status otherwise) {
    if (!condition) {
        throw Failure{otherwise};
    }
}

inline void check(hgenai_status status) { require(status == HGENAI_SUCCESS, status); }

/// Unwraps a `hailort::Expected`.
template <typename Expected> auto take(Expected &&expected) {
    check(expected.status());
    return expected.release();
}

/// It has a fixed size so that keeping a message cannot throw.
inline thread_local std::array<char, 512> last_exception{};

/// Every entry point runs its body through this.
template <typename Body> hgenai_status guard(Body &&body) noexcept {
    const auto keep = [](const char *message) {
        std::snprintf(last_exception.data(), last_exception.size(), "%s", message);
        return HGENAI_EXCEPTION;
    };
    try {
        body();
        return HGENAI_SUCCESS;
    } catch (const Failure &failure) {
        return failure.status;
    } catch (const std::exception &exception) {
        return keep(exception.what());
    } catch (...) {
        return keep("an exception that is no std::exception");
    }
}

inline std::string to_text(hgenai_bytes bytes) {
    return bytes.size == 0 ? ""
                           : std::string(reinterpret_cast<const char *>(bytes.data), bytes.size);
}

inline std::vector<std::string> to_texts(hgenai_list list) {
    std::vector<std::string> texts;
    for (size_t i = 0; i < list.count; i++) {
        texts.push_back(to_text(list.items[i]));
    }
    return texts;
}

/// Gives a sink the contents of anything that has `data()` and `size()`.
template <typename Array> void put(hgenai_sink sink, const Array &array) {
    const auto *data = reinterpret_cast<const uint8_t *>(array.data());
    sink.put(sink.user, {data, array.size() * sizeof(*array.data())});
}

} // namespace hgenai
