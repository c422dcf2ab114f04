#pragma once

#include "querying/fleet/fleet.hpp"

namespace cpc::client {

/// A fleet's work, for a report.
class FleetSource : public UsageSource {
public:
    /// The default unit is one that every host counted. Throws Error if none counted the one that is wanted.
    FleetSource(Fleet& fleet, const std::optional<std::string>& wanted_unit);

    const Survey& survey() const override { return survey_; }
    Remarks read(const Slicing& slicing, const Take& take) override;
    /// The number, since this host's names say nothing of other hosts' users.
    std::string name_of_user(std::uint32_t uid) const override { return std::to_string(uid); }

private:
    Fleet& fleet_;
    Survey survey_;
};

}  // namespace cpc::client
