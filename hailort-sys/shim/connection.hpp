// The shim's hold on a model's connection, which is the only way out of a blocked call.

#pragma once

#include "compat.hpp"

#if HGENAI_UPLOAD_FENCED
#include "abortable.hpp"
#include "fenced.hpp"
#endif

namespace hgenai {

class Abortable;

/// A model's connection, held weakly: a failed load must close it, or the device's cache stays
/// locked.
class Connection {
public:
    /// Takes note of a new connection, and replaces it with the one that libhailort is to use.
    void adopt(std::shared_ptr<hailort::Session> &session, [[maybe_unused]] uint16_t port) {
#if HGENAI_UPLOAD_FENCED
        session = std::make_shared<Fenced>(session, port);
        if (ABORT_ACTION) {
            const auto abortable = std::make_shared<Abortable>(session, port, *ABORT_ACTION);
            m_abortable = abortable;
            session = abortable;
        }
#endif
        m_session = session;
    }

    void cut() const {
        require(HGENAI_CAN_CUT, HGENAI_UNSUPPORTED);
        if (const auto session = m_session.lock()) {
            check(session->close());
        }
    }

    /// Lets the abort that is about to be made go before the reader thread's next request.
    void announce_abort() const {
#if HGENAI_UPLOAD_FENCED
        if (const auto abortable = m_abortable.lock()) {
            abortable->announce_abort();
        }
#endif
    }

    /// Whether destroying a completion whose abort fails would end the process.
    bool failed_abort_terminates() const {
        return FAILED_ABORT_TERMINATES && m_abortable.expired();
    }

private:
    std::weak_ptr<hailort::Session> m_session;
    std::weak_ptr<Abortable> m_abortable;
};

} // namespace hgenai
