import type { Pod } from '../cluster/workload.ts';
import { SCRATCH } from '../sandbox/namespace.ts';

const CONFIG = `${SCRATCH}/bird.conf`;
const SOCKET = `${SCRATCH}/bird.ctl`;

/** Calico's node-to-node mesh, with timers cut short so that a test need not wait minutes for a session to drop. */
function meshConfig(address: string, block: string, peers: string[]): string {
  return `router id ${address};
protocol device { scan time 2; }
protocol kernel { scan time 2; ipv4 { export all; }; }
protocol static { ipv4; route ${block} blackhole; }
template bgp mesh {
  local ${address} as 64512;
  direct;
  hold time 9;
  connect delay time 1;
  connect retry time 2;
  error wait time 1, 2;
  ipv4 { import all; export where source = RTS_STATIC; next hop self; };
}
${peers.map((peer) => `protocol bgp from mesh { neighbor ${peer} as 64512; }`).join('\n')}
`;
}

/** Starts BIRD in the agent's pod, or has it read its new peers. */
export async function runBird(pod: Pod, address: string, block: string, peers: string[]): Promise<void> {
  await pod.sandbox.write(CONFIG, meshConfig(address, block, peers));
  const [bird] = pod.processes;
  if (bird) bird.signal('SIGHUP');
  else await pod.exec(['bird', '-d', '-c', CONFIG, '-s', SOCKET], { ready: /Started/ });
}
