// How to break a forwarding loop, and keep it broken.
import type { KubePod } from '@podpath/snapshot/wire';
import { cniOf } from '../../cni/index.ts';
import type { FixStep } from '../../finding.ts';
import { elsewhere, investigate, NO_DISRUPTION, onEach, rancherSetting, sh, withKubectl } from '../../fixes/index.ts';
import { type ClusterView, distinct } from '../../view/index.ts';
import { cacheUpstreamsOf, upstreamsOf } from './corefile.ts';
import { dnsWorkload, nameserversOf, restartCaches, restartDns } from './dns.ts';
import { isRealResolver, type Loop } from './dns-loops.ts';

const REAL_RESOLV_CONF = '/run/systemd/resolve/resolv.conf';
const KUBELET_CONFIG = '/var/lib/kubelet/config.yaml';
const STUB = '127.0.0.53';
const MOST_RESOLVERS = 3;
/** Up to the targets of the `forward` in the root zone's block. Other zones keep theirs. */
const ROOT_FORWARD = String.raw`(?<head>(^|\n)[ \t]*(dns://)?[.](:[0-9]+)?[ \t]*[{][\s\S]*?\n[ \t]*(forward|proxy)[ \t]+[.])[^{\n]*`;

/** Where the Corefile comes from, for the installers that write it again. */
const COREFILE_OWNERS: Readonly<Record<string, string>> = {
  kubespray: "upstream_dns_servers in kubespray's inventory",
  k3s: 'a file that the --resolv-conf flag of k3s names',
  rke2: 'the value servers of the HelmChartConfig rke2-coredns',
  eks: 'the value corefile of the coredns add-on',
};

function byHand(purpose: FixStep['purpose'], title: string): FixStep {
  return elsewhere({ purpose, title, disruption: 'DNS reloads its settings.' });
}

function readCrash(pod: KubePod | undefined): FixStep[] {
  if (!pod) return [];
  const text = {
    purpose: 'investigate',
    title: 'Read why it exits',
    disruption: NO_DISRUPTION,
    verify: 'The log says `Loop ... detected`.',
  } as const;
  return [withKubectl(text, [sh`kubectl --namespace=${pod.namespace} logs pod/${pod.name} --previous --tail=20`])];
}

/** Which file the kubelet hands out is not collected. */
function readResolverFiles(nodes: readonly string[]): FixStep[] {
  return investigate(
    'See which resolv.conf the kubelet hands out, and what that lists',
    nodes.slice(0, 1),
    [
      `grep -s resolvConf ${KUBELET_CONFIG} /etc/kubernetes/kubelet-config.yaml`,
      `grep -s nameserver /etc/resolv.conf ${REAL_RESOLV_CONF}`,
    ],
    "The kubelet's file lists no loopback address, and neither the cache nor the DNS service.",
  );
}

function fixKubelet(view: ClusterView, nodes: readonly string[]): FixStep[] {
  const { name } = cniOf(view).distribution;
  const title = `Give the kubelet the real resolvers (resolvConf: ${REAL_RESOLV_CONF})`;
  if (name === 'k3s' || name === 'rke2') {
    const values = nodes.map((node) => ({ node, value: REAL_RESOLV_CONF }));
    return rancherSetting(view, { purpose: 'now', title }, 'resolv-conf', values);
  }
  if (name === 'kubespray')
    return [byHand('lasting', `Set kube_resolv_conf to ${REAL_RESOLV_CONF} in kubespray's inventory`)];
  const restart = 'systemctl restart kubelet';
  const commands = [
    `cp -n ${KUBELET_CONFIG} ${KUBELET_CONFIG}.before-loop`,
    `sed -i '/^resolvConf:/d' ${KUBELET_CONFIG}`,
    `echo 'resolvConf: ${REAL_RESOLV_CONF}' >> ${KUBELET_CONFIG}`,
    restart,
  ];
  const text = { purpose: 'now', title, disruption: 'The kubelet restarts; pods keep running.' } as const;
  return [
    ...onEach(text, nodes, commands, [`mv ${KUBELET_CONFIG}.before-loop ${KUBELET_CONFIG}`, restart]),
    byHand(
      'lasting',
      "Set the same resolvConf where the kubelet's config comes from. Under kubeadm that is the ConfigMap kube-system/kubelet-config, from which an upgrade writes the file again",
    ),
  ];
}

function fixCorefile(view: ClusterView, { program, isInherited }: Loop): FixStep[] {
  const upstreams = program === 'cache' ? cacheUpstreamsOf(view) : upstreamsOf(view);
  const {
    configMap = program === 'cache' ? "the cache's ConfigMap" : 'configmap/coredns',
    namespace = dnsWorkload(view).namespace,
  } = upstreams ?? {};
  const real = distinct(
    view.nodes.flatMap(
      ({ name }) => nameserversOf(view, name)?.filter((address) => isRealResolver(view, address, name)) ?? [],
    ),
  );
  const target = real.sort().slice(0, MOST_RESOLVERS).join(' ') || (isInherited ? undefined : '/etc/resolv.conf');
  const owner = COREFILE_OWNERS[cniOf(view).distribution.name];
  const keep = owner
    ? [
        byHand(
          'lasting',
          `Name your network's real resolvers in ${owner}, or the next run or restart writes the old Corefile again`,
        ),
      ]
    : [];
  if (!target || (!upstreams && program === 'cache')) {
    return [
      byHand(
        'now',
        `In ${configMap}, set the root zone's \`forward .\` to your network's real resolvers, or give the kubelet a resolvConf that lists only those`,
      ),
      ...keep,
    ];
  }
  const saved = `${configMap.split('/')[1]}.json`;
  const edit = `.data.Corefile |= sub(${JSON.stringify(ROOT_FORWARD)}; "\\(.head) ${target} ")`;
  const step = withKubectl(
    { purpose: 'now', title: `Forward outside names to ${target}`, disruption: 'DNS reloads its settings.' },
    [
      sh`kubectl --namespace=${namespace} get ${configMap} --output=json > ${saved}`,
      sh`jq ${edit} ${saved} | kubectl replace --filename=-`,
    ],
    [sh`jq 'del(.metadata.resourceVersion)' ${saved} | kubectl replace --filename=-`],
  );
  return [step, ...keep];
}

function breakLoop(view: ClusterView, loop: Loop, nodes: readonly string[]): FixStep[] {
  if (loop.isClusterZone) {
    return [
      byHand(
        'now',
        `In the cache's Corefile, forward the cluster's zones to __PILLAR__CLUSTER__DNS__, which stands for the Service that -upstreamsvc names, and not to ${loop.address}`,
      ),
    ];
  }
  if (loop.program === 'cache' || !loop.isInherited || loop.address !== STUB) return fixCorefile(view, loop);
  // CoreDNS may start on any node, so each that has the stub needs the change.
  return fixKubelet(
    view,
    distinct([
      ...nodes,
      ...view.nodes.map(({ name }) => name).filter((node) => nameserversOf(view, node)?.includes(STUB)),
    ]),
  );
}

export function loopFix(
  view: ClusterView,
  loop: Loop,
  nodes: readonly string[],
  crashing: readonly KubePod[],
): FixStep[] {
  const tests = loop.isInherited ? [...readCrash(crashing[0]), ...readResolverFiles(nodes)] : [];
  const changes = breakLoop(view, loop, nodes);
  const restart = loop.program === 'cache' ? restartCaches(crashing) : [restartDns(view)];
  const immediate = changes.filter(({ purpose }) => purpose === 'now');
  const later = changes.filter(({ purpose }) => purpose !== 'now');
  return immediate.length > 0 ? [...tests, ...immediate, ...restart, ...later] : [...tests, ...later, ...restart];
}
