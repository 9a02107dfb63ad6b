#include "partition.hpp"

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "profit.hpp"

namespace gemm8::ort {
namespace {

// A match, or a node that is left to the host.
struct Unit {
  const Match* match = nullptr;
  int waits_for = 0;
  std::vector<Unit*> readers;
};

std::deque<Unit> link_units(const Graph& graph, const std::vector<Match>& matches) {
  std::deque<Unit> units;
  std::unordered_map<const Node*, Unit*> unit_of;
  for (const Match& match : matches) {
    units.push_back({&match});
    for (const Node* node : match.nodes) unit_of[node] = &units.back();
  }
  for (const Node& node : graph.nodes()) {
    if (!unit_of.contains(&node)) unit_of[&node] = &units.emplace_back();
  }
  for (const Value& value : graph.values()) {
    if (!value.producer) continue;
    for (const Node* consumer : value.consumers) {
      Unit *writer = unit_of[value.producer], *reader = unit_of[consumer];
      if (writer == reader) continue;
      writer->readers.push_back(reader);
      ++reader->waits_for;
    }
  }
  return units;
}

// Whether the group's layers can quantize for themselves, so that the node need not run at all.
bool can_absorb(const Group& group, const Node& quantizer) {
  Nodes readers;
  for (const Match& match : group) {
    const auto reads_as_operand = [&](const Step& step) {
      return std::ranges::count(quantizer.outputs, step.operand.value, &Value::id) > 0;
    };
    if (dynamic_quantizer(match) != &quantizer) continue;
    if (std::ranges::any_of(match.layer.steps, reads_as_operand)) return false;
    readers.insert(match.nodes.begin(), match.nodes.end());
  }
  return std::ranges::all_of(quantizer.outputs,
                             [&](const Value* output) { return output->stays_within(readers); });
}

}  // namespace

// A topological sort that changes sides as seldom as it can. Each run of matches is a group, so no
// path leaves a group and comes back.
std::vector<Group> form_groups(const Graph& graph, const std::vector<Match>& matches) {
  std::deque<Unit> units = link_units(graph, matches);
  std::deque<Unit*> ours, hosts;
  const auto enqueue = [&](Unit& unit) {
    if (unit.waits_for == 0) (unit.match ? ours : hosts).push_back(&unit);
  };
  const auto drain = [&](std::deque<Unit*>& ready) {
    Group group;
    for (; !ready.empty(); ready.pop_front()) {
      if (ready.front()->match) group.push_back(*ready.front()->match);
      for (Unit* reader : ready.front()->readers) {
        --reader->waits_for;
        enqueue(*reader);
      }
    }
    return group;
  };
  std::ranges::for_each(units, enqueue);
  std::vector<Group> groups;
  for (drain(hosts); !ours.empty(); drain(hosts)) groups.push_back(drain(ours));
  return groups;
}

std::vector<std::vector<const Node*>> choose_nodes(const Graph& graph, const Settings& settings) {
  if (!settings.take_all && gemm8_get_isa() == GEMM8_ISA_PORTABLE) return {};
  std::vector<Match> matches;
  for (const Group& group : form_groups(graph, find_matches(graph, settings))) {
    const Group taken = settings.take_all ? group : profitable_matches(graph, group);
    matches.insert(matches.end(), taken.begin(), taken.end());
  }
  std::vector<std::vector<const Node*>> chosen;
  for (const Group& group : form_groups(graph, matches)) {
    std::vector<const Node*>& nodes = chosen.emplace_back();
    for (const Match& match : group) {
      const Node* quantizer = dynamic_quantizer(match);
      if (quantizer && std::ranges::count(nodes, quantizer) == 0 && can_absorb(group, *quantizer)) {
        nodes.push_back(quantizer);
      }
      nodes.insert(nodes.end(), match.nodes.begin(), match.nodes.end());
    }
  }
  return chosen;
}

}  // namespace gemm8::ort
