// Getting hold of the connection that libhailort makes during a load.

#pragma once

#include "connection.hpp"

#if HGENAI_CAN_CUT && HGENAI_SDK_VERSION < 503 && !defined(HGENAI_STANDIN)
#include <dlfcn.h>
#endif

// Each form of `observe` calls `load` with a device, and gives the connection that it made.

#if !HGENAI_CAN_CUT

namespace hgenai {

template <typename Load> Connection observe(std::shared_ptr<hailort::VDevice> device, Load load) {
    load(std::move(device));
    return {};
}

} // namespace hgenai

#elif HGENAI_SDK_VERSION >= 503

namespace hgenai {

/// Stands for a device during one load. A model asks its device for a connection.
class Observed final : public hailort::VDevice {
public:
    explicit Observed(std::shared_ptr<VDevice> inner)
        : VDevice(inner->get_params()), m_inner(std::move(inner)) {}

    hailort::Expected<std::shared_ptr<hailort::Session>>
    create_session(uint16_t port) const override {
        auto session = m_inner->create_session(port);
        if (session) {
            connection.adopt(session.value(), port);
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

template <typename Load> Connection observe(std::shared_ptr<hailort::VDevice> device, Load load) {
    const auto observed = std::make_shared<Observed>(std::move(device));
    load(observed);
    return observed->connection;
}

} // namespace hgenai

#else

// Before 5.3, a model gets its connection from the exported function `Session::connect`, on the
// thread that loads it. The shim defines that function too, and the dynamic linker prefers the
// program's definition. The build script checks that libhailort calls it through the linker.

namespace hgenai {

/// Where the connection goes while this thread is in `observe`.
inline thread_local Connection *observed = nullptr;

template <typename Load> Connection observe(std::shared_ptr<hailort::VDevice> device, Load load) {
    struct Observing {
        Connection connection;
        Observing() { observed = &connection; }
        ~Observing() { observed = nullptr; }
    } observing;
    load(std::move(device));
    return observing.connection;
}

} // namespace hgenai

hailort::Expected<std::shared_ptr<hailort::Session>>
hailort::Session::connect(uint16_t port, const std::string &device_id) {
#ifdef HGENAI_STANDIN
    const auto original = hailort::TcpSession::connect;
#else
    using Connect = Expected<std::shared_ptr<Session>> (*)(uint16_t, const std::string &);
    static const auto original = reinterpret_cast<Connect>(dlsym(RTLD_NEXT, HGENAI_CONNECT_SYMBOL));
    if (!original) {
        return make_unexpected(HAILO_NOT_FOUND);
    }
#endif
    auto session = original(port, device_id);
    if (session && hgenai::observed) {
        hgenai::observed->adopt(session.value(), port);
    }
    return session;
}

#endif
