import { describe, expect, it } from 'vitest';
import { versionsOf } from '../history/versions.ts';
import { capture, EVERY_NODE, type Scenario } from '../testing/index.ts';
import { cniOf } from './index.ts';

const modelOf = (scenario: Scenario) => cniOf(scenario.view());
const pod = (namespace, name, node, more = {}) => ({ namespace, name, node, ips: [], status: 'Running', ...more });
const running = (image) => ({ containers: [{ name: 'main', image }] });
const daemon = (name, image) => ({ hostNetwork: true, owner: { kind: 'DaemonSet', name }, ...running(image) });

function trackedVersion(scenario: Scenario, name: string) {
  const view = scenario.view();
  return versionsOf(view, view.node(name), undefined).cni;
}

describe('recognising an agent', () => {
  it.each([
    ['another namespace, in a pasted table', 'db', {}],
    ['a StatefulSet', 'kube-system', { owner: { kind: 'StatefulSet', name: 'canal-server' } }],
    ['the pod network', 'kube-system', { hostNetwork: false }],
    ['another image', 'kube-system', daemon('canal-server', 'canal/canal-server:v1.1.7')],
  ])('passes over a namesake with %s', (_, namespace, more) => {
    const scenario = capture('host-gw').addToCluster('pods', pod(namespace, 'canal-server-0', 'pi-1', more));
    expect(modelOf(scenario)).toMatchObject({ title: 'flannel', install: 'embedded', version: undefined });
    expect(trackedVersion(scenario, 'pi-1')).toBeUndefined();
    expect(
      scenario
        .live()
        .diagnose()
        .findings.map(({ rule }) => rule),
    ).not.toContain('cni-agent-down');
  });

  it.each([
    ['in any namespace by its image', 'network', 'quay.io/calico/node:v3.29.1'],
    ['under a renamed image in its usual place', 'kube-system', 'registry.example/mirror/node:v3.29.1'],
  ])('knows one %s', (_, namespace, image) => {
    const agent = pod(namespace, 'calico-node-abcde', 'node1', daemon('calico-node', image));
    const scenario = capture('calico-vxlan')
      .dropFromCluster('daemonSets')
      .editCluster('pods', () => [agent]);
    expect(modelOf(scenario)).toMatchObject({ agent: { namespace, daemonSet: 'calico-node' }, version: '3.29.1' });
    expect(trackedVersion(scenario, 'node1')).toBe('v3.29.1');
  });

  it("does not take Envoy's DaemonSet for Cilium's", () => {
    const envoy = { namespace: 'kube-system', name: 'cilium-envoy', ...running('quay.io/cilium/cilium-envoy:v1.0.0') };
    const { agent, version } = modelOf(capture('cilium-vxlan-pasted'));
    const scenario = capture('cilium-vxlan-pasted').editCluster('daemonSets', (sets) => [envoy, ...sets]);
    expect(modelOf(scenario)).toMatchObject({ agent, version });
  });
});

describe('a Cilium that the cloud runs', () => {
  const TEXT = { purpose: 'lasting' as const, title: 'Keep it', disruption: 'None.' };
  const commandsFor = (scenario) =>
    modelOf(scenario)
      .fixes.keepMtu(TEXT, { underlay: 1400, pods: 1350 })
      .flatMap(({ commands }) => commands)
      .join();

  it("knows GKE's anetd, tracks its version, and sees it crash", () => {
    const scenario = capture('cilium-vxlan-pasted').dropFromCluster('daemonSets');
    const names = scenario.view().nodes.map(({ name }) => name);
    const anetd = daemon('anetd', 'gke.gcr.io/cilium/cilium:v1.15.6-gke.1');
    scenario.editCluster('pods', () =>
      names.map((name, index) =>
        pod('kube-system', `anetd-abcd${index}`, name, { ...anetd, status: index ? 'Running' : 'CrashLoopBackOff' }),
      ),
    );
    expect(modelOf(scenario)).toMatchObject({ install: 'managed', agent: { daemonSet: 'anetd' } });
    expect(trackedVersion(scenario, names[0])).toBe('v1.15.6-gke.1');
    expect(scenario.finding('cni-agent-down')?.nodes).toEqual([names[0]]);
    expect(commandsFor(scenario)).toBe('');
  });

  it("offers Helm for a user's own release, and not on AKS", () => {
    const installed = (image) => capture('cilium-vxlan-pasted').updateCluster('daemonSets', () => true, running(image));
    expect(commandsFor(installed('quay.io/cilium/cilium:v1.16.1'))).toContain('helm upgrade cilium');
    expect(commandsFor(installed('mcr.microsoft.com/oss/cilium/cilium:1.16.1'))).toBe('');
  });
});

describe('aws-node', () => {
  const HELM = { 'app.kubernetes.io/managed-by': 'Helm' };

  it.each([
    ['addon', 'v1.31.2-eks-94953ac', 'v1.19.2-eksbuild.1', HELM, 'aws eks update-addon'],
    ['helm', 'v1.31.2-eks-94953ac', 'v1.19.2', HELM, 'set env daemonset/aws-node'],
    ['manifest', 'v1.31.2-eks-94953ac', 'v1.19.2', {}, 'set env daemonset/aws-node'],
    ['manifest', 'v1.31.2', 'v1.19.2-eksbuild.1', {}, 'set env daemonset/aws-node'],
  ])('is installed as %s under kubelet %s with image %s', (install, kubelet, tag, labels, command) => {
    const scenario = capture('aws-vpc-pasted')
      .kubeNode(EVERY_NODE, { versions: { kubelet } })
      .updateCluster('daemonSets', ({ name }) => name === 'aws-node', { labels, ...running(`amazon-k8s-cni:${tag}`) });
    expect(modelOf(scenario).install).toBe(install);
    expect(modelOf(scenario).fixes.makeRoom([])[0]?.commands.join()).toContain(command);
  });

  it.each([
    ['auto', false],
    ['hybrid', false],
    ['ec2', true],
  ])('is missed on a node of compute type %s: %s', (type, isMissed) => {
    const scenario = capture('aws-vpc-pasted');
    const bare = scenario.view().nodes.find((node) => node.has('routes'))?.name;
    scenario
      .removeFromCluster('pods', ({ name, node }) => name.startsWith('aws-node') && node === bare)
      .kubeNode(bare, { labels: { 'eks.amazonaws.com/compute-type': type } })
      .live();
    expect(scenario.diagnose().findings.some(({ rule }) => rule === 'cni-agent-down')).toBe(isMissed);
  });
});
