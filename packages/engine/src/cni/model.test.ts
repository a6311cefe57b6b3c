import { describe, expect, it } from 'vitest';
import { capture, EVERY_NODE, type Scenario } from '../testing/index.ts';
import { flannelSays, overlayOf, rewrite } from '../testing/overlay.ts';
import { cniOf, tunnelBetween } from './index.ts';

const modelOf = (scenario: Scenario) => cniOf(scenario.view());
const agentPod = (name: string) => ({ namespace: 'kube-system', name, ips: [], status: 'Running' });
const renamePods = (scenario: Scenario, from: string, to: string) =>
  scenario.editCluster('pods', (pods) =>
    pods.map((pod) => ({ ...pod, name: pod.name.replace(from, to), owner: undefined, labels: undefined })),
  );

const KNOWN = [
  ['multicloud', 'flannel', 'vxlan'],
  ['host-gw', 'flannel', 'direct'],
  ['flannel-wireguard', 'flannel', 'wireguard'],
  ['calico-vxlan', 'Calico', 'vxlan'],
  ['calico-ipip-ipvs', 'Calico', 'ipip'],
  ['cilium-vxlan-pasted', 'Cilium', 'vxlan'],
  ['aws-vpc-pasted', 'the AWS VPC CNI', 'direct'],
];

describe('the CNI model', () => {
  it.each(KNOWN)('reads %s as %s %s, from objects alone and from tables alone', (folder, title, mode) => {
    expect(modelOf(capture(folder).keepOnly(EVERY_NODE))).toMatchObject({ title, mode });
    expect(modelOf(capture(folder).dropFromCluster())).toMatchObject({ title, mode });
  });

  it.each([
    ['multicloud', { name: 'k3s', version: '1.18.2' }, 'embedded'],
    ['jumbo-nftables', { name: 'kubeadm' }, 'manifest'],
    ['calico-vxlan', { name: 'kubespray' }, 'manifest'],
    ['aws-vpc-pasted', { name: 'eks' }, 'addon'],
  ])('knows how %s was installed', (folder, distribution, install) => {
    expect(modelOf(capture(folder))).toMatchObject({ distribution, install });
  });

  it("gives Calico's blocks, not spec.podCIDR", () => {
    expect(modelOf(capture('calico-vxlan')).attachment('node1', 4)).toMatchObject({
      podRanges: ['10.233.90.64/26'],
      endpoint: '192.168.50.12',
      tunnel: { device: 'vxlan.calico', address: '10.233.90.64', vni: 4096, port: 4789, overhead: 50 },
    });
  });

  it("takes an endpoint behind NAT from the peers' tables", () => {
    expect(modelOf(capture('multicloud-fixed').dropFromCluster()).attachment('vps-001', 4)?.endpoint).toBe(
      '198.51.100.31',
    );
  });

  it('is not misled by what an earlier CNI left, or by Calico for policy', () => {
    expect(modelOf(flannelSays(capture('calico-vxlan'), 'node1', { 'public-ip': '192.168.50.12' })).title).toBe(
      'Calico',
    );
    expect(modelOf(capture('aws-vpc-pasted').addToCluster('pods', agentPod('calico-node-abcde'))).title).toBe(
      'the AWS VPC CNI',
    );
  });

  it('knows Canal', () => {
    expect(modelOf(renamePods(capture('jumbo-nftables'), 'kube-flannel-ds', 'canal'))).toMatchObject({
      title: 'Canal',
      agent: { daemonSet: 'canal' },
    });
  });

  it("knows flannel's IPIP", () => {
    const scenario = capture('host-gw')
      .kubeNode(EVERY_NODE, { annotations: { 'flannel.alpha.coreos.com/backend-type': 'ipip' } })
      .add(EVERY_NODE, 'links', { name: 'flannel.ipip', kind: 'ipip', up: true, mtu: 1480 })
      .update(EVERY_NODE, 'routes', ({ destination, gateway }) => gateway && destination.startsWith('10.42.'), {
        device: 'flannel.ipip',
        onlink: true,
      });
    expect(scenario.verdicts()).toEqual([]);
    expect(scenario.drop(EVERY_NODE, 'addresses').fail(overlayOf('pi-2')).finding('tunnel-blocked')?.summary).toContain(
      'IP protocol 4',
    );
  });

  it('expects no entries where Tailscale carries the pods', () => {
    const scenario = capture('routes-lost').kubeNode(EVERY_NODE, {
      annotations: { 'flannel.alpha.coreos.com/backend-type': 'extension' },
    });
    expect(modelOf(scenario).mode).toBe('external');
    expect(scenario.finding('peer-entry-missing')).toBeUndefined();
  });

  it("knows Calico's plain BGP, and its WireGuard", () => {
    const scenario = capture('calico-ipip-ipvs')
      .updateCluster('cniResources', ({ kind }) => kind === 'IPPool', { spec: { cidr: '10.233.64.0/18' } })
      .update(EVERY_NODE, 'routes', ({ onlink }) => onlink, { device: 'ens3', onlink: undefined });
    expect(modelOf(scenario)).toMatchObject({ mode: 'direct', bgp: true });
    expect(scenario.diagnose().findings).toEqual([]);
    const cni = modelOf(
      scenario.kubeNode(EVERY_NODE, { annotations: { 'projectcalico.org/WireguardPublicKey': 'key' } }),
    );
    const [from, to] = cni.attachments;
    expect(from && to && tunnelBetween(cni, from, to)).toMatchObject({
      device: 'wireguard.cali',
      port: 51820,
      overhead: 60,
    });
  });

  it("expects no peer routes of Cilium's native routing, unless it writes them", () => {
    const native = (data: object) =>
      modelOf(
        capture('cilium-vxlan-pasted').updateCluster('configMaps', ({ name }) => name === 'cilium-config', {
          data: { 'routing-mode': 'native', ...data },
        }),
      );
    expect(native({})).toMatchObject({ mode: 'direct', routesPerPeer: false });
    expect(native({ 'auto-direct-node-routes': 'true' }).routesPerPeer).toBe(true);
  });

  it('reads the tunnel of an unknown CNI from its routes, which the general rules then use', () => {
    const scenario = rewrite(capture('security-group-blocks-vxlan'), (json) =>
      json.replaceAll('flannel', 'acme').replaceAll('k3s', 'acme'),
    ).drop(EVERY_NODE, 'subnetEnv');
    expect(modelOf(scenario)).toMatchObject({ traits: { isModelled: false }, mode: 'vxlan' });
    expect(scenario.verdicts()).toEqual(['tunnel-blocked: agent-b']);
  });

  it('reads nonsense in annotations as unknown', () => {
    const scenario = flannelSays(capture('jumbo-nftables'), 'rack-a', {
      'backend-data': '{"VNI":[',
      'public-ip': 'nonsense',
    });
    expect(scenario.verdicts()).toEqual([]);
  });
});
