// A cluster of nine pods under any CNI, and questions about it. The pods are web, api and db in each of the namespaces
// shop (team=red, env=prod), pay (team=blue, env=prod) and dev (team=red). db has the port pg, web has http, and api both.
import { readPolicyFile } from '@podpath/snapshot/capture';
import type { KubePolicy } from '@podpath/snapshot/wire';
import { type ReachOptions, type ReachRow, reach } from '../reach/index.ts';
import { capture } from './captures.ts';
import type { Scenario } from './scenario.ts';

export function policiesIn(...documents: string[]): KubePolicy[] {
  return readPolicyFile('test', Buffer.from(documents.join('\n---\n'))).policies;
}

/** `name` is `NAMESPACE/NAME` or `NAME`, and `spec` is YAML in flow style without its braces. */
export function manifest(apiVersion: string, kind: string, name: string, spec: string, labels = ''): string {
  const [own, namespace] = name.split('/').reverse();
  const metadata = `{name: ${own}, labels: {${labels}}${namespace ? `, namespace: ${namespace}` : ''}}`;
  return `{apiVersion: ${apiVersion}, kind: ${kind}, metadata: ${metadata}, spec: {${spec}}}`;
}

export function networkPolicy(name: string, spec: string): string {
  return manifest('networking.k8s.io/v1', 'NetworkPolicy', name, spec);
}

export function underCilium(...documents: string[]): Scenario {
  return capture('cilium-real-apps').editCluster('policies', () =>
    documents.length > 0 ? policiesIn(...documents) : [],
  );
}

/** The nodes and agents of another capture, with the nine pods. They have no addresses of their own. */
export function under(name: string, ...documents: string[]): Scenario {
  const apps = underCilium(...documents).view();
  const isApp = ({ namespace }: { namespace: string }): boolean => ['shop', 'pay', 'dev'].includes(namespace);
  return capture(name)
    .addToCluster('workloads', ...(apps.entries('workloads') ?? []).filter(isApp))
    .addToCluster('namespaces', ...(apps.entries('namespaces') ?? []))
    .addToCluster('policies', ...(apps.entries('policies') ?? []));
}

export function underCalico(version: string, ...documents: string[]): Scenario {
  const containers = [{ name: 'calico-node', image: `docker.io/calico/node:v${version}` }];
  return under('calico-vxlan', ...documents).editCluster('daemonSets', () => [
    { namespace: 'kube-system', name: 'calico-node', containers },
  ]);
}

/** `question` is `FROM TO PORT [PROTOCOL]`, or `FROM TO icmp`. */
export function optionsOf(question: string): ReachOptions {
  const [from, to, port, protocol] = question.split(' ');
  if (port === 'icmp') return { from, to, protocol: 'icmp' };
  return { from, to, port: Number(port), protocol: protocol as ReachOptions['protocol'] };
}

export function ask(scenario: Scenario, question: string): ReachRow | undefined {
  return reach(scenario.state(), optionsOf(question)).rows[0];
}

/** The verdict on each question that `expected` has as a key, to compare with it. */
export function answersTo(scenario: Scenario, expected: Record<string, string>): Record<string, string | undefined> {
  const state = scenario.state();
  return Object.fromEntries(Object.keys(expected).map((one) => [one, reach(state, optionsOf(one)).rows[0]?.verdict]));
}
