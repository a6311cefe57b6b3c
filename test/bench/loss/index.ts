import type { Benchmark, Figure, Size } from '../benchmark.ts';
import { inLab } from '../reporter/index.ts';
import { measureBaseline, measureCalmBaseline } from './baseline.ts';
import { measureCalm } from './calm.ts';
import { LARGE, measureFaults, SMALL } from './faults.ts';

/** Each part has a lab of its own, and they run side by side. */
function onLabs(name: string, title: string, ...parts: Parameters<typeof inLab>[0][]): Benchmark {
  const run = async (size: Size): Promise<Figure[]> =>
    (await Promise.all(parts.map((part) => inLab(part, size)))).flat();
  return { name, title, unsized: true, run };
}

export const LOSS_BENCHMARKS = [
  onLabs('loss', 'how soon and how truly a partial fault is named, on 4 and 6 nodes', (lab, size) =>
    measureFaults(lab, SMALL, size),
  ),
  onLabs('loss-17', 'the same on 17 nodes', (lab, size) => measureFaults(lab, LARGE, size)),
  onLabs('loss-baseline', 'the same faults under Prometheus and the blackbox exporter', measureBaseline),
  onLabs('calm', 'alerts in 30 minutes of 0.2% loss, busy CPUs and churn', measureCalm, measureCalmBaseline),
];
