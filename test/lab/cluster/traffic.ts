// Whether traffic really flows, judged by ordinary programs and not by podpath's probes.
import { nthAddress } from '../network/addresses.ts';
import { INTERNET_ADDRESS } from '../network/topology.ts';
import { waitFor } from '../sandbox/wait.ts';
import { ECHO_PORT, ECHO_SERVICE, INTERNET_NAME } from './addons.ts';
import type { Cluster } from './cluster.ts';
import { serviceAddresses } from './services.ts';
import type { Pod } from './workload.ts';

const PATIENCE_SECONDS = 3;
const IPV4_AND_ICMP_HEADERS = 28;

function connect(address: string): string {
  return `bash -c 'exec 3<>/dev/tcp/${address}/${ECHO_PORT} && read -u 3'`;
}

/** The API server itself answers plain HTTP with a 400, which a relay that leads nowhere would not. */
function askApiServer({ ranges }: Cluster): string {
  const open = `exec 3<>/dev/tcp/${nthAddress(ranges.services[0], 1)}/443`;
  return `bash -c '${open} && echo "GET / HTTP/1.0" >&3 && read -u 3 && [[ $REPLY == HTTP/* ]]'`;
}

function checksFrom(cluster: Cluster, pod: Pod): [name: string, command: string][] {
  const peers = cluster.workloads.pods('echo').filter((peer) => peer !== pod && peer.sandbox.alive);
  const fullSize = `$(( $(</sys/class/net/eth0/mtu) - ${IPV4_AND_ICMP_HEADERS} ))`;
  const checks: [string, string][] = [['egress', connect(INTERNET_ADDRESS)]];
  for (const { node, addresses } of peers) {
    checks.push([`pod ${node.name}`, addresses.map(connect).join(` && timeout ${PATIENCE_SECONDS} `)]);
    checks.push([`large ${node.name}`, `ping -c 1 -s ${fullSize} ${addresses[0]}`]);
  }
  if (cluster.workloads.pods('kube-proxy').length === 0) return checks;
  for (const address of serviceAddresses(ECHO_SERVICE, cluster.ranges)) checks.push(['service', connect(address)]);
  if (cluster.apiServer) checks.push(['api', askApiServer(cluster)]);
  if (cluster.workloads.pods('coredns').length === 0) return checks;
  checks.push(['dns', 'getent ahostsv4 kubernetes.default.svc.cluster.local.']);
  checks.push(['dns-upstream', `getent ahostsv4 ${INTERNET_NAME}.`]);
  return checks;
}

/** What fails now, such as `a: pod b`, `a: large b`, `a: service`, `a: api`, `a: dns` or `a: egress`. */
export async function failingTraffic(cluster: Cluster): Promise<string[]> {
  const pods = cluster.workloads.pods('echo').filter((pod) => pod.sandbox.alive);
  const outputs = pods.map((pod) => {
    const lines = checksFrom(cluster, pod).map(
      ([name, command]) =>
        `{ timeout ${PATIENCE_SECONDS} ${command}; } &>/dev/null || echo '${pod.node.name}: ${name}' &`,
    );
    return pod.sandbox.sh(...lines, 'wait');
  });
  return (await Promise.all(outputs)).join('').split('\n').filter(Boolean).sort();
}

export async function waitForTraffic(cluster: Cluster): Promise<void> {
  await waitFor('traffic to flow', async () => {
    const failing = await failingTraffic(cluster);
    if (failing.length > 0) throw new Error(failing.join(', '));
    return true;
  });
}
