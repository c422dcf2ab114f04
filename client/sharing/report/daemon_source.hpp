#pragma once

#include "querying/session/session.hpp"
#include "sharing/report/usage.hpp"

namespace cpc::client {

/// The stored history of one daemon.
class DaemonSource : public UsageSource {
public:
    /// Throws Error if the unit that is wanted was not counted.
    DaemonSource(const Endpoint& endpoint, std::optional<WallTime> since, std::optional<WallTime> until,
                 const std::optional<std::string>& wanted_unit);

    const Survey& survey() const override { return survey_; }
    Remarks read(const Slicing& slicing, const Take& take) override;
    std::string name_of_user(std::uint32_t uid) const override;

private:
    void read_into(const Slicing& slicing, const Take& take, Remarks& remarks);
    void read_unattributed(const Answer& answer, const Slicing& slicing, const Take& take);

    Session session_;
    Survey survey_;
};

}  // namespace cpc::client
