import { cniOf } from '../../cni/index.ts';
import type { FixStep } from '../../finding.ts';
import { elsewhere, onEach, rancherSetting, sh, withKubectl } from '../../fixes/index.ts';
import {
  type ClusterView,
  contains,
  distinct,
  dnsNodes,
  dnsPods,
  dnsService,
  listOf,
  type Probe,
} from '../../view/index.ts';
import { describePod, troubleOf } from '../daemons.ts';
import type { Case, Rule } from '../rule.ts';
import { caseOf } from '../suspects.ts';
import { upstreamsOf } from './corefile.ts';
import { dnsFailures, nameserversOf, restartDns } from './dns.ts';

const REAL_RESOLV_CONF = '/run/systemd/resolve/resolv.conf';
const STUB = '127.0.0.53';

interface Loop {
  address: string;
  /** Where CoreDNS takes it from a node's resolv.conf. The kubelet may have been told to use another file. */
  nodes?: string[];
}

function isItself(view: ClusterView, address: string): boolean {
  const own = [...(dnsService(view)?.clusterIps ?? []), ...(dnsPods(view)?.flatMap(({ ips }) => ips) ?? [])];
  return own.includes(address) || contains('127.0.0.0/8', address) || address === '::1';
}

function loopIn(view: ClusterView): Loop | undefined {
  const upstreams = upstreamsOf(view);
  const named = upstreams?.addresses.find((address) => isItself(view, address));
  if (named) return { address: named };
  if (upstreams && !upstreams.usesNodeResolver) return undefined;
  const looping = dnsNodes(view).flatMap((node) => {
    const address = nameserversOf(view, node)?.find((server) => isItself(view, server));
    return address ? [{ node, address }] : [];
  });
  return looping[0] && { address: looping[0].address, nodes: looping.map(({ node }) => node) };
}

function fixKubelet(view: ClusterView): FixStep[] {
  const stubbed = view.nodes.map(({ name }) => name).filter((node) => nameserversOf(view, node)?.includes(STUB));
  const title = `Give the kubelet the real resolvers (resolvConf: ${REAL_RESOLV_CONF})`;
  if (/^(k3s|rke2)$/.test(cniOf(view).distribution.name)) {
    return rancherSetting(
      view,
      { purpose: 'now', title },
      'resolv-conf',
      stubbed.map((node) => ({ node, value: REAL_RESOLV_CONF })),
    );
  }
  const file = '/var/lib/kubelet/config.yaml';
  const restart = 'systemctl restart kubelet';
  const commands = [
    `sed -i.before-loop '/^resolvConf:/d' ${file}`,
    `echo 'resolvConf: ${REAL_RESOLV_CONF}' >> ${file}`,
    restart,
  ];
  const text = { purpose: 'now', title, disruption: 'The kubelet restarts; pods keep running.' } as const;
  return onEach(text, stubbed, commands, [`mv ${file}.before-loop ${file}`, restart]);
}

function fixFor(view: ClusterView, { address, nodes }: Loop): FixStep[] {
  if (nodes && address === STUB) return [...fixKubelet(view), restartDns(view)];
  const configMap = upstreamsOf(view)?.configMap ?? 'configmap/coredns';
  const resolvers = distinct(view.nodes.flatMap(({ name }) => nameserversOf(view, name) ?? []));
  const real = resolvers
    .filter((resolver) => !isItself(view, resolver))
    .sort()
    .slice(0, 3);
  const target = real.length > 0 ? real.join(' ') : !nodes && '/etc/resolv.conf';
  const disruption = 'CoreDNS reloads its settings.';
  if (!target) {
    const title = `In ${configMap}, set \`forward .\` to your network's real resolvers, or give the kubelet a resolvConf that lists them`;
    return [elsewhere({ purpose: 'now', title, disruption })];
  }
  const edit = `.data.Corefile |= sub("forward [.] [^{\\n]*"; "forward . ${target} ")`;
  const save = sh`kubectl --namespace=kube-system get ${configMap} --output=json > coredns.json`;
  return [
    withKubectl(
      { purpose: 'now', title: `Forward outside names to ${target}`, disruption },
      [save, sh`jq ${edit} coredns.json | kubectl replace --filename=-`],
      ["jq 'del(.metadata.resourceVersion)' coredns.json | kubectl replace --filename=-"],
    ),
    restartDns(view),
  ];
}

function describe(view: ClusterView, loop: Loop, failing: readonly Probe[]): Case[] {
  const crashing = dnsPods(view)?.filter((pod) => troubleOf(pod) === 'crashing' && !pod.status.includes('Image')) ?? [];
  const explains = dnsFailures(view, failing);
  // With the loop plugin a loop always ends in a crash. So a stub beside a running CoreDNS is the normal state.
  const runsOn = upstreamsOf(view)?.detectsLoops === false && explains.some(({ kind }) => kind === 'dns-upstream');
  const isHarmful = crashing.length > 0 || runsOn || (!loop.nodes && explains.length > 0);
  if (!isHarmful && loop.nodes) return [];
  const source = loop.nodes
    ? `The resolv.conf of ${listOf(loop.nodes)}, which CoreDNS inherits, names`
    : 'The Corefile forwards to';
  return caseOf([{ explains, effect: isHarmful ? 'shown' : 'none' }], () => ({
    seenIn: { cluster: ['configMaps'] },
    toConfirm: loop.nodes && "Look for `Loop ... detected` in CoreDNS's log.",
    nodes: loop.nodes ?? dnsNodes(view),
    summary: `CoreDNS forwards outside names to ${loop.address}, which is itself.`,
    evidence: [
      { text: `${source} ${loop.address}.` },
      ...crashing.map((pod) => ({
        node: pod.node,
        text: `${describePod(pod)}, as when the loop plugin sees its own query.`,
      })),
    ],
    fix: fixFor(view, loop),
    sufferers: dnsNodes(view),
  }));
}

export const dnsLoop: Rule = {
  id: 'dns-loop',
  title: 'CoreDNS forwards to itself',
  group: 'services',
  firesWhen:
    "CoreDNS's upstream, in the Corefile or in its node's resolv.conf, is a loopback address or the DNS service, and it crashes or outside names fail.",
  lookAlikes: ["`127.0.0.53` in a host's resolv.conf while CoreDNS runs: the kubelet then uses another file."],
  remedy: "Give the kubelet the real resolv.conf, or name real resolvers in the Corefile's `forward`.",
  needs: {},
  uses: { node: ['resolver'], cluster: ['configMaps', 'pods'] },
  causedByUpgradeOf: ['dns', 'kubelet', 'os'],
  check({ view, unclaimed }) {
    const loop = loopIn(view);
    return loop ? describe(view, loop, unclaimed) : [];
  },
};
