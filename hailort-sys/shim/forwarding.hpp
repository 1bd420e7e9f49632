// A connection that passes every call to another, for the shim's own connections to build on.

#pragma once

#include <chrono>
#include <functional>

#include "compat.hpp"

namespace hgenai {

class Forwarding : public hailort::Session {
public:
    using Timeout = std::chrono::milliseconds;
    using Callback = std::function<void(hailo_status)>;

    Forwarding(std::shared_ptr<Session> inner, uint16_t port)
        : Session(port), m_inner(std::move(inner)) {}

    hailo_status write(const uint8_t *data, size_t size, Timeout timeout) override {
        return m_inner->write(data, size, timeout);
    }
    hailo_status read(uint8_t *data, size_t size, Timeout timeout) override {
        return m_inner->read(data, size, timeout);
    }
    hailo_status close() override { return m_inner->close(); }
    hailo_status wait_for_write_async_ready(size_t size, Timeout timeout) override {
        return m_inner->wait_for_write_async_ready(size, timeout);
    }
    hailo_status write_async(const uint8_t *data, size_t size, Callback &&callback) override {
        return m_inner->write_async(data, size, std::move(callback));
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

protected:
    const std::shared_ptr<Session> m_inner;
};

} // namespace hgenai
