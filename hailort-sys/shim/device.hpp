// The entry points for the library, a device and a link.

#pragma once

#include <algorithm>
#include <csignal>
#include <iterator>
#include <string_view>

#include <pthread.h>

#include "handles.hpp"

namespace hgenai {

inline void subscribe(const Claim &claim) {
    for (size_t i = 0; i < std::size(ALERT_IDS); i++) {
        const auto count = [alerts = claim.alerts, i](hailort::Device &,
                                                      const hailo_notification_t &,
                                                      void *) { (*alerts)[i]++; };
        const auto status =
            claim.physical().set_notification_callback(count, ALERT_IDS[i], nullptr);
        // A device that lacks a notification is still of use.
        require(status == HAILO_SUCCESS || status == HAILO_NOT_IMPLEMENTED, status);
    }
}

} // namespace hgenai

hgenai_status hgenai_last_exception(hgenai_sink message) {
    return hgenai::guard(
        [&] { hgenai::put(message, std::string_view(hgenai::last_exception.data())); });
}

hgenai_status hgenai_library_version(hgenai_version *version) {
    return hgenai::guard([&] {
        hailo_version_t found{};
        hgenai::check(hailo_get_library_version(&found));
        *version = {found.major, found.minor, found.revision};
    });
}

hgenai_status hgenai_block_signals(void) {
    return hgenai::guard([] {
        sigset_t signals;
        sigfillset(&signals);
        // A thread raises these by its own fault, and blocking them would skip their handlers.
        for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT}) {
            sigdelset(&signals, fault);
        }
        hgenai::require(pthread_sigmask(SIG_BLOCK, &signals, nullptr) == 0,
                        HGENAI_INTERNAL_FAILURE);
    });
}

hgenai_status hgenai_device_scan(hgenai_sink ids) {
    return hgenai::guard([&] {
        for (const auto &id : hgenai::take(hailort::Device::scan())) {
            hgenai::put(ids, id);
        }
    });
}

hgenai_status hgenai_device_open(hgenai_bytes id, hgenai_bytes group, hgenai_device **device) {
    return hgenai::guard([&] {
        auto claim = std::make_shared<hgenai::Claim>();
        hailo_vdevice_params_t params{};
        hgenai::check(hailo_init_vdevice_params(&params));
        if (id.size > 0) {
            hgenai::require(id.size < sizeof(claim->id.id), HGENAI_INVALID_ARGUMENT);
            std::copy_n(id.data, id.size, claim->id.id);
            params.device_ids = &claim->id;
        }
        if (group.size > 0) {
            claim->group = hgenai::to_text(group);
            params.group_id = claim->group.c_str();
        }
        claim->vdevice = hgenai::take(hailort::VDevice::create_shared(params));
        hgenai::subscribe(*claim);
        *device = new hgenai_device{std::move(claim)};
    });
}

hgenai_status hgenai_device_close(hgenai_device *device) {
    return hgenai::guard([&] { delete device; });
}

hgenai_status hgenai_device_firmware(const hgenai_device *device, hgenai_version *version) {
    return hgenai::guard([&] {
        const auto found = hgenai::take(device->claim->physical().identify()).fw_version;
        *version = {found.major, found.minor, found.revision};
    });
}

hgenai_status hgenai_device_temperature(const hgenai_device *device, float *celsius) {
    return hgenai::guard([&] {
        const auto found = hgenai::take(device->claim->physical().get_chip_temperature());
        *celsius = std::max(found.ts0_temperature, found.ts1_temperature);
    });
}

hgenai_status hgenai_device_alerts(const hgenai_device *device, hgenai_alerts *alerts) {
    return hgenai::guard([&] {
        const auto &counts = *device->claim->alerts;
        *alerts = {counts[0], counts[1], counts[2], counts[3]};
    });
}

hgenai_status hgenai_link_new(hgenai_link **link) {
    return hgenai::guard([&] { *link = new hgenai_link; });
}

hgenai_status hgenai_link_cut(const hgenai_link *link) {
    return hgenai::guard([&] { link->get().cut(); });
}

hgenai_status hgenai_link_free(hgenai_link *link) {
    return hgenai::guard([&] { delete link; });
}
