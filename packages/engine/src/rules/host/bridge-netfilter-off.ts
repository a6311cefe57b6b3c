import type { IpFamily } from '@podpath/snapshot/wire';
import { type Attachment, cniOf } from '../../cni/index.ts';
import { NO_DISRUPTION, onEach, sh, writeFile } from '../../fixes/index.ts';
import { type ClusterView, distinct, listOf, noted, type Probe } from '../../view/index.ts';
import { serviceOfProbe } from '../probe-flows.ts';
import type { Description, Rule, Suspect } from '../rule.ts';
import { caseOf, namesOf, podPathHolds, sentBy, whereOf } from '../suspects.ts';
import { sysctlFix } from './sysctl-fix.ts';

const KEYS: Record<IpFamily, string> = {
  4: 'net.bridge.bridge-nf-call-iptables',
  6: 'net.bridge.bridge-nf-call-ip6tables',
};
const MODULE_FILE = '/etc/modules-load.d/br_netfilter.conf';

interface Unfiltered extends Suspect {
  key: string;
  /** A capture's `sysctl` may have been cut short, so a key that it lacks proves nothing. */
  inferred: boolean;
}

/** Only a reply from a backend on the same bridge skips connection tracking. */
function mayHaveLocalBackend(view: ClusterView, probe: Probe): boolean {
  if (probe.to !== undefined) return probe.to === probe.from;
  const service = serviceOfProbe(view, probe);
  const endpoints = service && view.endpointsOf(service);
  return podPathHolds(view, probe) && (endpoints?.some((endpoint) => endpoint.node === probe.from) ?? true);
}

const mayBeUnfiltered = noted(
  ({ node, family, bridge }: Attachment) =>
    Boolean(bridge) && node.has('sysctls') && node.os !== 'windows' && node.sysctl(KEYS[family]) !== '1',
);

function suspectsOn(view: ClusterView, { node, family }: Attachment, failing: readonly Probe[]): Unfiltered[] {
  const key = KEYS[family];
  const value = node.sysctl(key);
  const failures = sentBy(failing, node.name, ['service', 'dns']).filter((probe) => probe.family === family);
  const explains = failures.filter((probe) => mayHaveLocalBackend(view, probe));
  if (value !== undefined) {
    const text = `${node.name} has ${key} = ${value}, or has not loaded br_netfilter.`;
    return [{ node: node.name, key, inferred: false, explains, text }];
  }
  const hasModule = Object.values(KEYS).some((other) => node.sysctl(other) !== undefined);
  const onlyLocalOnesFail = explains.length === failures.length && explains.length > 0;
  const othersWork = view.probes.from(node.name).some((probe) => probe.ok && probe.kind === 'service');
  if (hasModule || !onlyLocalOnesFail || !othersWork) return [];
  const text = `${node.name} has no ${key}, so the module br_netfilter is not loaded.`;
  return [{ node: node.name, key, inferred: true, explains, text }];
}

function describe(view: ClusterView, suspects: Unfiltered[]): Description {
  const nodes = namesOf(suspects);
  const keys = listOf(distinct(suspects.map(({ key }) => key)));
  const changes = suspects.map(({ node, key }) => ({ node, key, value: '1' }));
  const [now, lasting] = [
    { purpose: 'now', title: 'Load br_netfilter', disruption: NO_DISRUPTION },
    { purpose: 'lasting', title: 'Load br_netfilter at boot', disruption: NO_DISRUPTION },
  ] as const;
  return {
    seenIn: { node: ['sysctls'] },
    toConfirm: suspects.every(({ inferred }) => inferred) && `Run \`sysctl ${keys}\` there.`,
    summary: `Bridged traffic skips the firewall on ${whereOf(suspects)} (${keys}), so a service fails whenever its client and its backend share the node.`,
    fix: [
      ...onEach(now, nodes, ['modprobe br_netfilter']),
      ...sysctlFix(view, 'bridge-netfilter', changes),
      ...onEach(lasting, nodes, writeFile(MODULE_FILE, ['br_netfilter']), [sh`rm ${MODULE_FILE}`]),
    ],
  };
}

export const bridgeNetfilterOff: Rule = {
  id: 'bridge-netfilter-off',
  title: 'Bridged traffic skips connection tracking',
  group: 'host',
  firesWhen:
    'Pods share a bridge, `bridge-nf-call-iptables` is 0 or `br_netfilter` is not loaded, and services fail where client and backend are on that node.',
  lookAlikes: ['The same setting under a CNI that routes each pod, such as Calico, Canal, Cilium or the AWS VPC CNI.'],
  remedy: 'Load `br_netfilter`, set the sysctl, and keep both after a reboot.',
  needs: { node: ['sysctls'] },
  causedByUpgradeOf: ['os', 'kernel', 'runtime', 'kubelet'],
  check({ view, unexplained }) {
    const found = cniOf(view)
      .attachments.filter(mayBeUnfiltered)
      .flatMap((at) => suspectsOn(view, at, unexplained));
    return caseOf(found, (suspects) => describe(view, suspects));
  },
};
