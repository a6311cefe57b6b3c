import { Lab, NEEDS_CLUSTER } from '../../lab/index.ts';
import type { Benchmark, Figure, Size } from '../benchmark.ts';
import { measureCost } from './cost.ts';
import { measureLatency } from './latency.ts';
import { measurePrometheus, PROGRAMS } from './prometheus.ts';

export async function inLab(measure: (lab: Lab, size: Size) => Promise<Figure[]>, size: Size): Promise<Figure[]> {
  const lab = new Lab();
  try {
    return await measure(lab, size);
  } finally {
    await lab.close();
  }
}

export const reporter: Benchmark = {
  name: 'reporter',
  title: 'how soon a fault is named, and what a node with 16 peers pays, on a real kernel',
  unsized: true,
  needs: {
    root: true,
    programs: [...(NEEDS_CLUSTER.programs ?? []), ...PROGRAMS, 'helm', 'setpriv', 'openssl', 'curl'],
  },
  async run(size) {
    // The baseline mostly waits, so it shares the time of the faults. The costs are measured alone.
    const latencies = await Promise.all([inLab(measureLatency, size), inLab(measurePrometheus, size)]);
    return [...latencies.flat(), ...(await inLab(measureCost, size))];
  },
};
