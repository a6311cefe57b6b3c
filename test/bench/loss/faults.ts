import { dnsPodDrops, fabricDelays, fabricLoses, zoneLinkLoses } from '../../lab/faults/index.ts';
import { Cluster, type ClusterSpec, type Lab, oneLan, Podpath, threeZones } from '../../lab/index.ts';
import { type Figure, percentile, type Size } from '../benchmark.ts';
import { flagsOfChart } from '../reporter/latency.ts';
import { type Episode, playEpisode, type Result } from './episode.ts';

export const SHARES = [0.05, 0.1, 0.2, 0.4, 0.7];

/** The faults go round the nodes, since the same rule on the same node again and again is damped as flapping. */
function lossesOn(nodes: number, direction: 'to' | 'from', rated: number[]): Episode[] {
  return SHARES.map((share, index) => ({
    fault: fabricLoses(`node-${((index + (direction === 'to' ? 1 : 6)) % nodes) + 1}`, direction, share),
    withinSeconds: share < 0.2 ? 120 : 45,
    share: rated.includes(share) ? share : undefined,
  }));
}

/** Each list has a cluster of its own, and they run side by side. */
export const SMALL: [ClusterSpec, Episode[]][] = [
  [oneLan(4), lossesOn(4, 'to', [0.05, 0.7])],
  [oneLan(4), lossesOn(4, 'from', [0.1, 0.4])],
  [
    threeZones({ dnsPods: 2 }),
    [
      { fault: dnsPodDrops('node-2', 0.3), withinSeconds: 120, share: 0.3 },
      { fault: fabricDelays('node-4', 100), withinSeconds: 120 },
      { fault: zoneLinkLoses('zone-c', ['node-5', 'node-6'], 0.1), withinSeconds: 120, share: 0.1 },
    ],
  ],
];

export const LARGE: [ClusterSpec, Episode[]][] = [
  [oneLan(17), [...lossesOn(17, 'to', [0.2]), ...lossesOn(17, 'from', [])]],
];

function figuresOf(nodes: number, results: Result[]): Figure[] {
  return results.flatMap(({ fault, seconds, withinSeconds, share, statedShare }): Figure[] => {
    const measure = `${nodes} nodes, ${fault.story}`;
    const time = { measure, value: seconds, unit: 's', target: { atMost: withinSeconds } };
    if (!share) return [time];
    const error = 100 * Math.abs(statedShare / share - 1);
    return [
      time,
      { measure: `${measure}: error of the rate after 5 min`, value: error, unit: '%', target: { atMost: 33.3 } },
    ];
  });
}

export async function measureFaults(
  lab: Lab,
  stages: [ClusterSpec, Episode[]][],
  { isSmoke }: Size,
): Promise<Figure[]> {
  const watched: [Podpath, Episode[]][] = [];
  for (const [spec, episodes] of stages) {
    const podpath = await Podpath.start(await Cluster.start(lab, spec), { nodeFlags: flagsOfChart() });
    await podpath.waitUntilHealthy();
    watched.push([podpath, isSmoke ? [{ ...episodes[0], share: undefined }] : episodes]);
  }
  const byStage = await Promise.all(
    watched.map(async ([podpath, episodes]) => {
      const results: Result[] = [];
      for (const episode of episodes) results.push(await playEpisode(podpath, episode));
      return results;
    }),
  );
  const all = byStage.flat();
  const count = (measure: string, value: number): Figure => ({ measure, value, unit: '', target: { atMost: 0 } });
  return [
    ...byStage.flatMap((results, index) => figuresOf(stages[index][0].nodes.length, results)),
    count(
      `Faults, of ${all.length}, that were not exactly one right incident`,
      all.filter((one) => !one.isOneAndRight).length,
    ),
    count(
      'Webhooks that named anything else',
      all.reduce((sum, { wrong }) => sum + wrong, 0),
    ),
    {
      measure: 'Repair to resolution, median',
      value: percentile(
        all.map((one) => one.secondsToResolve),
        50,
      ),
      unit: 's',
    },
  ];
}
