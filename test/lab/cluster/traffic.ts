// Whether traffic really flows, judged by ordinary programs and not by podpath's probes.
import { nthAddress } from '../network/addresses.ts';
import { INTERNET_ADDRESS } from '../network/topology.ts';
import { waitFor } from '../sandbox/wait.ts';
import { ECHO_PORT, ECHO_SERVICE, INTERNET_NAME } from './addons.ts';
import type { AnyCluster, EchoPod } from './any-cluster.ts';
import { serviceAddresses } from './services.ts';

const PATIENCE_SECONDS = 3;
const IPV4_AND_ICMP_HEADERS = 28;

function connect(address: string): string {
  return `bash -c 'exec 3<>/dev/tcp/${address}/${ECHO_PORT} && read -u 3'`;
}

/** The API server itself answers plain HTTP with a 400, which a relay that leads nowhere would not. */
function askApiServer({ ranges }: AnyCluster): string {
  const open = `exec 3<>/dev/tcp/${nthAddress(ranges.services[0], 1)}/443`;
  return `bash -c '${open} && echo "GET / HTTP/1.0" >&3 && read -u 3 && [[ $REPLY == HTTP/* ]]'`;
}

function checksFrom(cluster: AnyCluster, peers: EchoPod[]): [name: string, command: string][] {
  const { controlPlane = true, kubeProxy, dns = true, apiServerOnNode } = cluster.spec;
  const fullSize = `$(( $(</sys/class/net/eth0/mtu) - ${IPV4_AND_ICMP_HEADERS} ))`;
  const checks: [string, string][] = [['egress', connect(INTERNET_ADDRESS)]];
  for (const { node, addresses } of peers) {
    checks.push([`pod ${node}`, addresses.map(connect).join(` && timeout ${PATIENCE_SECONDS} `)]);
    checks.push([`large ${node}`, `ping -c 1 -s ${fullSize} ${addresses[0]}`]);
  }
  if (!controlPlane || kubeProxy === false) return checks;
  for (const address of serviceAddresses(ECHO_SERVICE, cluster.ranges)) checks.push(['service', connect(address)]);
  if (apiServerOnNode) checks.push(['api', askApiServer(cluster)]);
  if (!dns) return checks;
  checks.push(['dns', 'getent ahostsv4 kubernetes.default.svc.cluster.local.']);
  checks.push(['dns-upstream', `getent ahostsv4 ${INTERNET_NAME}.`]);
  return checks;
}

/** What fails now, such as `a: pod b`, `a: large b`, `a: service`, `a: api`, `a: dns` or `a: egress`. */
export async function failingTraffic(cluster: AnyCluster): Promise<string[]> {
  const pods = await cluster.echoPods();
  const outputs = pods.map((pod) => {
    const peers = pods.filter((peer) => peer !== pod);
    const lines = checksFrom(cluster, peers).map(
      ([name, command]) => `{ timeout ${PATIENCE_SECONDS} ${command}; } &>/dev/null || echo '${pod.node}: ${name}' &`,
    );
    return pod.sh(...lines, 'wait');
  });
  return (await Promise.all(outputs)).join('').split('\n').filter(Boolean).sort();
}

export async function waitForTraffic(cluster: AnyCluster): Promise<void> {
  await waitFor(
    'traffic to flow',
    async () => {
      const failing = await failingTraffic(cluster);
      if (failing.length > 0) throw new Error(failing.join(', '));
      return true;
    },
    cluster.patienceMs,
  );
}
