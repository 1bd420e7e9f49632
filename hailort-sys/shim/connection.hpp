// Getting hold of a model's connection, which is the only way out of a blocked call.

#pragma once

#include "compat.hpp"

#if HGENAI_HAS_CONNECTION && !defined(HGENAI_STANDIN)
#include "fenced.hpp"
#endif

namespace hgenai {

#if HGENAI_HAS_CONNECTION

/// A model's connection, held weakly: a failed load must close it, or the device's cache stays
/// locked.
using Connection = std::weak_ptr<hailort::Session>;

inline void cut(const Connection &connection) {
    if (const auto session = connection.lock()) {
        check(session->close());
    }
}

/// Stands for a device during one load, to learn which connection the model gets.
class Observed final : public hailort::VDevice {
public:
    explicit Observed(std::shared_ptr<VDevice> inner)
        : VDevice(inner->get_params()), m_inner(std::move(inner)) {}

    hailort::Expected<std::shared_ptr<hailort::Session>>
    create_session(uint16_t port) const override {
        auto session = m_inner->create_session(port);
        if (session) {
#ifndef HGENAI_STANDIN
            session.value() = std::make_shared<Fenced>(session.value(), port);
#endif
            connection = session.value();
        }
        return session;
    }

#ifndef HGENAI_STANDIN
    hailort::Expected<hailort::ConfiguredNetworkGroupVector>
    configure(hailort::Hef &hef, const hailort::NetworkGroupsParamsMap &params) override {
        return m_inner->configure(hef, params);
    }
    hailort::Expected<std::vector<std::reference_wrapper<hailort::Device>>>
    get_physical_devices() const override {
        return m_inner->get_physical_devices();
    }
    hailort::Expected<Texts> get_physical_devices_ids() const override {
        return m_inner->get_physical_devices_ids();
    }
    hailort::Expected<hailo_stream_interface_t> get_default_streams_interface() const override {
        return m_inner->get_default_streams_interface();
    }
    hailo_status dma_map(void *at, size_t size, hailo_dma_buffer_direction_t way) override {
        return m_inner->dma_map(at, size, way);
    }
    hailo_status dma_unmap(void *at, size_t size, hailo_dma_buffer_direction_t way) override {
        return m_inner->dma_unmap(at, size, way);
    }
    hailo_status dma_map_dmabuf(int fd, size_t size, hailo_dma_buffer_direction_t way) override {
        return m_inner->dma_map_dmabuf(fd, size, way);
    }
    hailo_status dma_unmap_dmabuf(int fd, size_t size, hailo_dma_buffer_direction_t way) override {
        return m_inner->dma_unmap_dmabuf(fd, size, way);
    }
#endif

    mutable Connection connection;

private:
    std::shared_ptr<VDevice> m_inner;
};

/// Calls `load` with the device, and gives the connection that it made.
template <typename Load> Connection observe(std::shared_ptr<hailort::VDevice> device, Load load) {
    const auto observed = std::make_shared<Observed>(std::move(device));
    load(observed);
    return observed->connection;
}

#else

struct Connection {};

inline void cut(const Connection &) { require(false, HGENAI_UNSUPPORTED); }

template <typename Load> Connection observe(std::shared_ptr<hailort::VDevice> device, Load load) {
    load(std::move(device));
    return {};
}

#endif

} // namespace hgenai
