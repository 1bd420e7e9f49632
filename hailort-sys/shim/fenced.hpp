// Closes a use-after-free in libhailort's HEF upload.
//
// The upload writes asynchronously, with callbacks that refer to its own stack, and returns as soon
// as it has read the device's acknowledgement. If the last callback has not run by then, which on a
// busy host it may not have, the process crashes.

#pragma once

#include <condition_variable>

#include "compat.hpp"

namespace hgenai {

/// A connection whose `read` returns only once the callbacks of earlier writes have run.
class Fenced final : public hailort::Session {
public:
    using Timeout = std::chrono::milliseconds;
    using Callback = std::function<void(hailo_status)>;

    Fenced(std::shared_ptr<Session> inner, uint16_t port)
        : Session(port), m_inner(std::move(inner)) {}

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

    hailo_status read(uint8_t *data, size_t size, Timeout timeout) override {
        const auto status = m_inner->read(data, size, timeout);
        std::unique_lock lock(m_writes->mutex);
        m_writes->changed.wait_for(lock, DEFAULT_WRITE_TIMEOUT,
                                   [&] { return m_writes->count <= 0; });
        return status;
    }

    hailo_status write(const uint8_t *data, size_t size, Timeout timeout) override {
        return m_inner->write(data, size, timeout);
    }
    hailo_status close() override { return m_inner->close(); }
    hailo_status wait_for_write_async_ready(size_t size, Timeout timeout) override {
        return m_inner->wait_for_write_async_ready(size, timeout);
    }
    hailo_status write_async(hailort::TransferRequest &&request) override {
        return m_inner->write_async(std::move(request));
    }
    hailo_status wait_for_read_async_ready(size_t size, Timeout timeout) override {
        return m_inner->wait_for_read_async_ready(size, timeout);
    }
    hailo_status read_async(uint8_t *data, size_t size, Callback &&callback) override {
        return m_inner->read_async(data, size, std::move(callback));
    }
    hailo_status read_async(hailort::TransferRequest &&request) override {
        return m_inner->read_async(std::move(request));
    }
    hailort::Expected<int> read_fd() override { return m_inner->read_fd(); }
    hailort::Expected<hailort::Buffer> allocate_buffer(size_t size,
                                                       hailo_dma_buffer_direction_t way) override {
        return m_inner->allocate_buffer(size, way);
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
    std::shared_ptr<Session> m_inner;
};

} // namespace hgenai
