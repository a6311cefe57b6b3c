import type { FixStep } from '../../../finding.ts';
import { elsewhere } from '../../../fixes/index.ts';

export function alignPool(): FixStep[] {
  const title =
    "Set Network in flannel's net-conf.json to the controller manager's --cluster-cidr, and restart flannel";
  return [elsewhere({ purpose: 'lasting', title, disruption: 'flannel restarts on each node.' })];
}
