import { expect, it } from 'vitest';
import { mesh } from '../testing/lossy-network.ts';
import { followTrends, isScattered } from './sample-trends.ts';

const [PASSES, FAILS] = ['ok', 'fail'].map((result) => ({ kind: 'pod', to: 'n1', result }));

/** Each letter is one round, whose probes are reported at once: `a` for an answer, `l` for a loss, `b` for one of each. */
function looksScattered(probes, rounds) {
  const view = mesh(2).set('n0', 'probes', probes).view();
  const sample = { kind: 'pod', from: 'n0', to: 'n1', sent: 30, lost: 0 };
  let trends = [];
  for (const round of rounds) {
    sample.sent += round === 'b' ? 2 : 1;
    sample.lost += Number(round !== 'a');
    trends = followTrends(view, [sample], trends);
  }
  return trends.some(isScattered);
}

it.each([
  [false, 'an outage', [FAILS], 'lllll'],
  [false, 'two outages', [PASSES], 'llaaallaa'],
  [false, 'a break of one IP family', [PASSES, FAILS], 'bbbbbb'],
  [true, 'losses among answers', [PASSES], 'laalaal'],
  [true, 'answers on a path that is called failing', [FAILS], 'llal'],
])('is %s for %s', (expected, _, probes, rounds) => {
  expect(looksScattered(probes, rounds)).toBe(expected);
});
