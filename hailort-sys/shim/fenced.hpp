// Keeps libhailort's callbacks from running after the stack frames that they refer to are gone.
//
// The HEF upload writes asynchronously, and returns as soon as it has read the device's
// acknowledgement. If the last callback has not run by then, which on a busy host it may not have,
// the process crashes.
//
// A plain write or read is asynchronous inside too. If it times out, the transfer stays queued, and
// later uses the caller's buffer and writes its status to the frame that has returned.

#pragma once

#include <condition_variable>

#include "forwarding.hpp"

namespace hgenai {

/// A connection whose transfers never time out, and whose `read` returns only once the callbacks of
/// earlier writes have run. The shim's caller keeps the deadlines, by closing the connection.
class Fenced final : public Forwarding {
public:
    using Forwarding::Forwarding;
    using Forwarding::write_async;

    static constexpr Timeout NO_TIMEOUT{HAILO_INFINITE};

    hailo_status write(const uint8_t *data, size_t size, Timeout) override {
        return m_inner->write(data, size, NO_TIMEOUT);
    }

    hailo_status write_async(const uint8_t *data, size_t size, Callback &&callback) override {
        m_writes->add(1);
        const auto status =
            m_inner->write_async(data, size, [callback, writes = m_writes](hailo_status outcome) {
                callback(outcome);
                writes->add(-1);
            });
        if (status != HAILO_SUCCESS) {
            m_writes->add(-1);
        }
        return status;
    }

    hailo_status read(uint8_t *data, size_t size, Timeout) override {
        const auto status = m_inner->read(data, size, NO_TIMEOUT);
        std::unique_lock lock(m_writes->mutex);
        m_writes->changed.wait_for(lock, DEFAULT_WRITE_TIMEOUT,
                                   [&] { return m_writes->count <= 0; });
        return status;
    }

private:
    struct Pending {
        std::mutex mutex;
        std::condition_variable changed;
        int count = 0;

        void add(int change) {
            const std::lock_guard lock(mutex);
            count += change;
            changed.notify_all();
        }
    };

    std::shared_ptr<Pending> m_writes = std::make_shared<Pending>();
};

} // namespace hgenai
