// Checks the shim's own connections over a fake one, in the cases that a simulator cannot force.
// `.ci/shim.sh` builds and runs this for each release.

#include <cassert>
#include <thread>

#include "../shim/abortable.hpp"
#include "../shim/fenced.hpp"

using namespace std::chrono_literals;
using Bytes = std::string;

namespace {

struct Fake final : hailort::Session {
    using Session::write_async;

    Fake() : Session(0) {}

    hailo_status write(const uint8_t *data, size_t size, Timeout timeout) override {
        shortest_timeout = std::min(shortest_timeout, timeout);
        sent.append(reinterpret_cast<const char *>(data), size);
        return status;
    }
    hailo_status read(uint8_t *data, size_t size, Timeout timeout) override {
        shortest_timeout = std::min(shortest_timeout, timeout);
        replies.copy(reinterpret_cast<char *>(data), size);
        replies.erase(0, size);
        return status;
    }
    hailo_status close() override {
        closed = true;
        return HAILO_SUCCESS;
    }
    hailo_status write_async(const uint8_t *, size_t, Callback &&callback) override {
        pending = std::move(callback);
        return HAILO_SUCCESS;
    }

    Bytes sent, replies;
    hailo_status status = HAILO_SUCCESS;
    Timeout shortest_timeout = Timeout::max();
    Callback pending;
    bool closed = false;
};

template <typename Number> Bytes bytes_of(Number number) {
    return {reinterpret_cast<const char *>(&number), sizeof(number)};
}

Bytes frame(const Bytes &body) { return bytes_of(uint64_t{body.size()}) + body; }

const Bytes ABORT = bytes_of(*hgenai::ABORT_ACTION);

/// Writes frames and reads a reply as libhailort does. A failure gives no reply.
std::optional<Bytes> exchange(hailort::Session &session, const std::vector<Bytes> &frames) {
    for (const auto &body : frames) {
        for (const auto &part : {bytes_of(uint64_t{body.size()}), body}) {
            if (session.write(reinterpret_cast<const uint8_t *>(part.data()), part.size())) {
                return {};
            }
        }
    }
    uint64_t length = 0;
    if (session.read(reinterpret_cast<uint8_t *>(&length), sizeof(length), 1s)) {
        return {};
    }
    Bytes reply(length, '\0');
    if (session.read(reinterpret_cast<uint8_t *>(reply.data()), length, 1s)) {
        return {};
    }
    return reply;
}

void no_transfer_has_a_timeout() {
    const auto fake = std::make_shared<Fake>();
    hgenai::Fenced fenced(fake, 0);
    fake->replies = frame("reply");
    assert(exchange(fenced, {"request"}) == "reply");
    assert(fake->shortest_timeout.count() == HAILO_INFINITE);
}

void a_read_waits_for_the_callback_of_an_earlier_write() {
    const auto fake = std::make_shared<Fake>();
    hgenai::Fenced fenced(fake, 0);
    std::atomic<bool> called = false;
    uint8_t byte = 0;
    assert(fenced.write_async(&byte, 1, [&](hailo_status) { called = true; }) == HAILO_SUCCESS);
    std::thread late([&] {
        std::this_thread::sleep_for(100ms);
        fake->pending(HAILO_SUCCESS);
    });
    assert(fenced.read(&byte, 1, 1s) == HAILO_SUCCESS && called);
    late.join();
}

void an_announced_abort_goes_first_and_only_once() {
    const auto fake = std::make_shared<Fake>();
    hgenai::Abortable abortable(fake, 0, *hgenai::ABORT_ACTION);
    fake->replies = frame("aborted") + frame("one") + frame("two") + frame("three");
    abortable.announce_abort();
    assert(exchange(abortable, {"read 1"}) == "one");
    assert(exchange(abortable, {"read 2"}) == "two");
    assert(exchange(abortable, {ABORT}) == "aborted");
    assert(exchange(abortable, {"read 3"}) == "three");
    assert(fake->sent == frame(ABORT) + frame("read 1") + frame("read 2") + frame("read 3"));
}

void data_that_looks_like_an_abort_is_sent_as_it_is() {
    const auto fake = std::make_shared<Fake>();
    hgenai::Abortable abortable(fake, 0, *hgenai::ABORT_ACTION);
    fake->replies = frame("done");
    assert(exchange(abortable, {"restore", ABORT}) == "done");
    assert(fake->sent == frame("restore") + frame(ABORT));
}

void an_abort_on_a_broken_connection_succeeds_only_where_it_must() {
    const auto fake = std::make_shared<Fake>();
    hgenai::Abortable abortable(fake, 0, *hgenai::ABORT_ACTION);
    fake->status = HAILO_INTERNAL_FAILURE;
    assert(!exchange(abortable, {"read 1"}));
    assert((exchange(abortable, {ABORT}) == ABORT) == hgenai::FAILED_ABORT_TERMINATES);
    assert(fake->closed == hgenai::FAILED_ABORT_TERMINATES);
    assert(!exchange(abortable, {"release"}));
}

} // namespace

int main() {
    no_transfer_has_a_timeout();
    a_read_waits_for_the_callback_of_an_earlier_write();
    an_announced_abort_goes_first_and_only_once();
    data_that_looks_like_an_abort_is_sent_as_it_is();
    an_abort_on_a_broken_connection_succeeds_only_where_it_must();
}
