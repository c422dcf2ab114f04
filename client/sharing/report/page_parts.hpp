// The pieces that a report's page is made of.
#pragma once

#include "output/html.hpp"
#include "sharing/report/report.hpp"

namespace cpc::client {

enum class NameLength { label, whole };
/// A line's name, which cannot turn the direction of the text around it.
Html name_html(const Line& line, NameLength length = NameLength::label);
/// "12.3T", or for a time "1,250 h", with the marks that a table gives it.
std::string amount_text(const Amount& sum, const EventStatus& unit);
/// In core-hours, without a unit.
std::string hours_text(const Amount& time);
/// "12.3%"
std::string percent_text(double fraction);
/// "1,200.50"
std::string cost_text(Count hundredths);
double fraction_of(Count part, Count whole);

enum class Standing { unknown, under, even, over };
/// An account is even if it used its entitled share, give or take a tenth.
Standing standing_of(const Line& line);

/// For each account, a bar of what it used and a mark at what it is entitled to.
Html shares_chart(const Report& report);
/// Bars for the first `most` of the lines, and the sum of the rest.
Html ranking_chart(const Lines& lines, std::size_t most, const EventStatus& unit);
Html timeline_chart(const Report& report, const Timeline& timeline);
Html figures_table(const Report& report);

}  // namespace cpc::client
