// Edits that the overlay rules' cases share.
import { OVER_THE_OVERLAY } from './index.ts';
import type { ProbeFilter, Scenario } from './scenario.ts';

/** All that crosses between these nodes and any other. With no names, between any two. */
export function overlayOf(...nodes: string[]): ProbeFilter {
  return { kind: OVER_THE_OVERLAY, crossing: true, ...(nodes.length > 0 && { touching: nodes }) };
}

/** All that crosses between two nodes, both ways. */
export function overlayBetween(one: string, other: string): ProbeFilter[] {
  return [
    { kind: OVER_THE_OVERLAY, from: one, to: other },
    { kind: OVER_THE_OVERLAY, from: other, to: one },
  ];
}

/** Sets annotations, by their names under flannel's prefix. */
export function flannelSays(scenario: Scenario, node: string, values: Record<string, string>): Scenario {
  const annotations = Object.entries(values).map(([key, value]) => [`flannel.alpha.coreos.com/${key}`, value]);
  return scenario.kubeNode(node, { annotations: Object.fromEntries(annotations) });
}

/** Changes the text of every fact and node name. */
export function rewrite(scenario: Scenario, replace: (json: string) => string): Scenario {
  scenario.cluster &&= JSON.parse(replace(JSON.stringify(scenario.cluster)));
  scenario.nodes = new Map(JSON.parse(replace(JSON.stringify([...scenario.nodes]))));
  return scenario;
}
