import { describe, expect, it } from 'vitest';
import { CAPTURE_NAMES, capture } from '../../testing/index.ts';
import { writeFile } from '../shell.ts';
import { onEach } from '../steps.ts';
import { forEachSystem } from './adapt.ts';

const TALOS = 'Talos (v1.10.3)';
const BOTTLEROCKET = 'Bottlerocket OS 1.40.0 (aws-k8s-1.32)';

function running(cluster, systems) {
  for (const [index, { name, kube }] of cluster.view().nodes.entries()) {
    if (kube && systems[index]) cluster.kubeNode(name, { versions: { ...kube.versions, os: systems[index] } });
  }
  return cluster;
}

/** Adapts a `now` step, and a `lasting` one if it is given, that are for every node. */
function adapted(systems, now, { undo, lasting = [] } = {}) {
  const view = running(capture('host-gw'), systems).view();
  const nodes = view.nodes.slice(0, systems.length).map(({ name }) => name);
  const text = (purpose) => ({ purpose, title: 'Do it', disruption: 'None.' });
  const steps = [...onEach(text('now'), nodes, now, undo), ...onEach(text('lasting'), nodes, lasting)];
  return { steps: forEachSystem(view, steps), nodes, address: view.nodes[0].kube.internalIps[0] };
}

describe('a step for nodes with no shell', () => {
  it('is split by system, and a setting that lasts is given once', () => {
    const { steps, nodes, address } = adapted([TALOS, BOTTLEROCKET, 'Ubuntu'], ['sysctl -w net.ipv4.ip_forward=1'], {
      undo: ['sysctl -w net.ipv4.ip_forward=0'],
      lasting: writeFile('/etc/sysctl.d/99.conf', ['net.ipv4.ip_forward = 1']),
    });
    const talos = (value) =>
      `talosctl --nodes=${address} patch machineconfig --mode=no-reboot --patch='{"machine":{"sysctls":{"net.ipv4.ip_forward":"${value}"}}}'`;
    const bottlerocket = (value) => `apiclient set --json '{"kernel":{"sysctl":{"net.ipv4.ip_forward":"${value}"}}}'`;
    expect(steps).toMatchObject([
      { nodes: [nodes[2]], commands: ['sysctl -w net.ipv4.ip_forward=1'] },
      { nodes: [nodes[0]], runOn: 'elsewhere', commands: [talos(1)], undo: [talos(0)] },
      { nodes: [nodes[1]], runOn: 'nodes', commands: [bottlerocket(1)], undo: [bottlerocket(0)] },
      { nodes: [nodes[2]], purpose: 'lasting' },
    ]);
  });

  it.each([
    [TALOS, 'modprobe vxlan', '{"machine":{"kernel":{"modules":[{"name":"vxlan"}]}}}'],
    [TALOS, 'ethtool -K flannel.1 tx-x off', '"kind":"EthernetConfig","name":"flannel.1","features":{"tx-x":false}'],
    [TALOS, 'systemctl restart kubelet', ' service kubelet restart'],
    [TALOS, 'ip -brief addr', ' get addresses'],
    ['Talos (v1.9.5)', 'ethtool -K flannel.1 tx-x off', "-- sh -c 'ethtool -K flannel.1 tx-x off'"],
    [TALOS, "timeout 20 tcpdump 'udp port 8472'", `-- sh -c 'timeout 20 tcpdump '\\''udp port 8472'\\'''`],
    [BOTTLEROCKET, 'modprobe vxlan', '{"modules":{"vxlan":{"allowed":true,"autoload":true}}}'],
    [BOTTLEROCKET, 'systemctl restart kubelet', 'apiclient exec admin sheltie systemctl restart kubelet'],
    [BOTTLEROCKET, 'ip rule add priority 512', 'kubectl --namespace=kube-system debug node/'],
  ])('on %s, does `%s` with %s', (system, command, expected) => {
    expect(adapted([system], [command]).steps[0].commands.join('\n')).toContain(expected);
  });

  it.each([[['rm -rf /var/lib/cni/networks']], [['iptables-save > /tmp/a']], [['modprobe a', 'mv /a /b']]])(
    'says that there is no way to %s, and gives no part of it',
    (commands) => {
      expect(adapted([TALOS], commands, { undo: ['mv /b /a'] }).steps).toEqual([
        expect.objectContaining({ commands: [], title: expect.stringContaining('Talos has no shell') }),
      ]);
    },
  );

  it.each([TALOS, BOTTLEROCKET])("is never left as a shell command on %s, in any capture's diagnosis", (system) => {
    const lines = CAPTURE_NAMES.filter((name) => !name.startsWith('windows')).flatMap((name) => {
      const view = running(capture(name), Array(100).fill(system)).view();
      const { findings } = capture(name).diagnose();
      const isKnown = ({ nodes }) => nodes.every((node) => view.node(node)?.kube);
      const steps = findings.flatMap(({ fix }) => forEachSystem(view, fix));
      return steps.filter((step) => step.runOn === 'nodes' && isKnown(step)).flatMap(({ commands }) => commands);
    });
    expect(lines.filter((line) => !line.startsWith('apiclient '))).toEqual([]);
    expect(lines.length > 0).toBe(system === BOTTLEROCKET);
  });
});

it('reaches the findings of a diagnosis', () => {
  const { findings } = running(capture('bridge-netfilter-off'), Array(100).fill(TALOS)).diagnose();
  expect(findings[0].fix.flatMap(({ commands }) => commands).join('\n')).toContain('patch machineconfig');
});
