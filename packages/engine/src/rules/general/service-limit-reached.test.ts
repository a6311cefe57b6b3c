import { expect, it } from 'vitest';
import { diagnose } from '../../diagnosis/diagnose.ts';
import { capture } from '../../testing/index.ts';

it.each(['memory', 'storage'])('names the limit of %s', (of) => {
  const { findings } = diagnose({ at: 0, nodes: new Map(), overLimit: { of, reason: 'It is too much.' } });
  expect(findings).toMatchObject([
    { rule: 'service-limit-reached', severity: 'warning', evidence: [{ text: 'It is too much.' }] },
  ]);
  expect(findings[0].summary).toContain(of);
});

it('is quiet within the limits', () => {
  expect(capture('upgrade-os-2-clean').finding('service-limit-reached')).toBeUndefined();
});

it('says that more memory does not judge a pushed cluster again', () => {
  const { findings } = diagnose({ at: 0, nodes: new Map(), overLimit: { of: 'memory', reason: 'It is too much.' } });
  expect(findings[0].fix[0].title).toContain('then push again');
});
