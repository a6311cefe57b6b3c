// No capture of a real kube-router exists, so these tests edit flannel's host-gw into what kube-router's source writes.
import { trimNode, trimPod } from '@podpath/snapshot/parse';
import { describe, expect, it } from 'vitest';
import { capture, EVERY_NODE, type Scenario, withPodStatus } from '../../testing/index.ts';
import { overlayOf, rewrite } from '../../testing/overlay.ts';
import { ClusterView } from '../../view/index.ts';
import { cniOf, incompleteTables } from '../index.ts';

const NODES = ['pi-1', 'pi-2', 'pi-3'];
const USUAL_FLAGS = ['--run-router=true', '--run-firewall=true', '--run-service-proxy=false'];
const CONFIG = {
  name: '10-kuberouter.conflist',
  config: { plugins: [{ type: 'bridge', bridge: 'kube-bridge', ipam: { type: 'host-local' } }] },
};

const agentOn = (node: string, flags: string[]) =>
  trimPod({
    metadata: {
      namespace: 'kube-system',
      name: `kube-router-abcd${node.at(-1)}`,
      ownerReferences: [{ kind: 'DaemonSet', name: 'kube-router' }],
    },
    spec: {
      nodeName: node,
      hostNetwork: true,
      containers: [
        { name: 'kube-router', image: 'quay.io/k0sproject/kube-router:v2.2.1', args: [...USUAL_FLAGS, ...flags] },
      ],
    },
    status: { phase: 'Running' },
  });

const toPeer = ({ gateway, destination }) => gateway && destination.startsWith('10.42.');

function cluster(...flags: string[]): Scenario {
  return rewrite(capture('host-gw'), (json) => json.replaceAll('cni0', 'kube-bridge').replaceAll('FLANNEL-', 'SITE-'))
    .kubeNode(EVERY_NODE, { versions: { kubelet: 'v1.31.4+k0s' }, annotations: undefined })
    .drop(EVERY_NODE, 'subnetEnv')
    .set(EVERY_NODE, 'cniFiles', [CONFIG])
    .update(EVERY_NODE, 'routes', toPeer, { protocol: '17' })
    .addToCluster('pods', ...NODES.map((node) => agentOn(node, flags)));
}

/** Each peer has an IPIP device, and table 77 leads pods' packets for the peer's own address into it. */
function tunnelled(...flags: string[]): Scenario {
  const scenario = cluster(...flags).remove(EVERY_NODE, 'routes', toPeer);
  for (const [own, node] of NODES.entries()) {
    scenario.add(node, 'rules', { priority: 32_765, from: `10.42.${own}.0/24`, action: 'lookup', table: '77' });
    for (const peer of [0, 1, 2].filter((index) => index !== own)) {
      const device = `tun-0123456789${peer}`;
      scenario
        .add(node, 'links', { name: device, kind: 'ipip', up: true, mtu: 1480 })
        .add(
          node,
          'routes',
          { destination: `10.42.${peer}.0/24`, device, protocol: '17', source: `192.168.100.1${own + 1}` },
          { destination: `192.168.100.1${peer + 1}/32`, device, table: '77' },
        );
    }
  }
  return scenario;
}

const commandsOf = (finding) => finding.fix.flatMap(({ commands }) => commands).join('\n');
const withoutRoute = (scenario: Scenario, node: string, range: string) =>
  scenario.remove(node, 'routes', ({ destination }) => destination === range);

describe('kube-router', () => {
  it('is known from objects alone and from tables alone', () => {
    const known = { title: 'kube-router', bgp: true, directOnSameSubnet: true };
    expect(cniOf(cluster().keepOnly(EVERY_NODE).view())).toMatchObject({
      ...known,
      install: 'addon',
      version: '2.2.1',
    });
    expect(cniOf(cluster().dropFromCluster().view())).toMatchObject(known);
  });

  it.each(['--run-router=false', '--enable-cni=false'])('is not the CNI with %s', (flag) => {
    const scenario = capture('host-gw').addToCluster('pods', ...NODES.map((node) => agentOn(node, [flag])));
    expect(cniOf(scenario.view()).title).toBe('flannel');
  });

  it('is healthy with direct routes, and with tunnels', () => {
    expect(cluster().diagnose().findings).toEqual([]);
    expect(tunnelled('--overlay-type=full').diagnose().findings).toEqual([]);
  });

  it('sees a route into a tunnel go and return, in a process that has seen the cluster before', () => {
    const healthy = tunnelled('--overlay-type=full').state();
    const { nodes } = withoutRoute(tunnelled('--overlay-type=full'), 'pi-2', '10.42.2.0/24').state();
    const lacking = { ...healthy, nodes: new Map(healthy.nodes).set('pi-2', nodes.get('pi-2')) };
    const gapsIn = (state) => incompleteTables(new ClusterView(state)).map(({ at }) => at.node.name);

    expect([healthy, lacking, healthy].map(gapsIn)).toEqual([[], ['pi-2'], []]);
  });

  it.each([
    ['direct-route-dropped', () => cluster()],
    ['tunnel-blocked', () => tunnelled('--overlay-type=full')],
    ['tunnel-blocked', () => tunnelled()],
  ])('puts a loss between right tables down to %s, and takes nothing of its own for a leftover', (rule, make) => {
    const scenario = make().fail(overlayOf('pi-2'));
    expect(scenario.verdicts()).toEqual([`${rule}: pi-2`]);
    expect(commandsOf(scenario.finding(rule))).not.toMatch(/kube-bridge|tun-/);
  });

  it.each([
    [() => cluster(), 'ip route replace 10.42.2.0/24 via 192.168.100.13'],
    [() => tunnelled('--overlay-type=full'), 'delete pod/kube-router-abcd2'],
  ])('finds one lost route', (make, command) => {
    const scenario = withoutRoute(make(), 'pi-2', '10.42.2.0/24').fail(
      { ...overlayOf(), from: 'pi-2', to: 'pi-3' },
      { ...overlayOf(), from: 'pi-3', to: 'pi-2' },
    );
    expect(scenario.verdicts()).toEqual(['peer-entry-missing: pi-2']);
    expect(commandsOf(scenario.finding('peer-entry-missing'))).toContain(command);
  });

  it('finds a node whose BGP sessions are down, and asks GoBGP', () => {
    const scenario = cluster().remove('pi-2', 'routes', toPeer).fail(overlayOf('pi-2'));
    for (const node of ['pi-1', 'pi-3']) withoutRoute(scenario, node, '10.42.1.0/24');
    expect(scenario.verdicts()).toEqual(['bgp-session-down: pi-2']);
    expect(commandsOf(scenario.finding('bgp-session-down'))).toContain('exec pod/kube-router-abcd2 -- gobgp neighbor');
    expect(JSON.stringify(scenario.alarms())).not.toMatch(/calico|bird/i);
  });

  it('sees its agent crash', () => {
    expect(withPodStatus(cluster(), 'kube-router', 'CrashLoopBackOff', 'pi-3').verdicts()).toEqual([
      'cni-agent-down: pi-3',
    ]);
  });

  it("sees an earlier CNI's file come before its own", () => {
    const scenario = cluster()
      .add('pi-2', 'cniFiles', { name: '10-flannel.conflist', config: { plugins: [{ type: 'flannel' }] } })
      .drop('pi-2', 'podAddresses', 'probe')
      .fail(overlayOf('pi-2'));
    expect(commandsOf(scenario.finding('cni-leftover'))).toContain('mv /etc/cni/net.d/10-flannel.conflist');
  });

  it("changes a flag in k0s's configuration, and elsewhere on the DaemonSet", () => {
    const stepIn = (scenario: Scenario) => cniOf(scenario.view()).fixes.masquerade([])[0];
    const off = () => cluster('--enable-pod-egress=false');
    expect(stepIn(off())?.title).toContain('{"extraArgs":{"enable-pod-egress":"true"}} into spec.network.kuberouter');
    const kubeadm = off().kubeNode(EVERY_NODE, { versions: { kubelet: 'v1.31.4' } });
    expect(stepIn(kubeadm)?.commands.join()).toMatch(/patch daemonset\/kube-router .*--enable-pod-egress=true/);
  });

  it('takes a range from its annotation, and collects no password', () => {
    const given = { 'kube-router.io/pod-cidr': '10.50.0.0/24', 'kube-router.io/peer.passwords': 'c2VjcmV0' };
    const { annotations } = trimNode({ metadata: { name: 'pi-1', annotations: given } });
    expect(Object.keys(annotations)).toEqual(['kube-router.io/pod-cidr']);
    expect(cniOf(cluster().kubeNode('pi-1', { annotations }).view()).attachment('pi-1', 4)?.podRanges).toEqual([
      '10.50.0.0/24',
    ]);
  });
});
