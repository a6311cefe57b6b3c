import { entriesOf } from '@podpath/snapshot/wire';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { iso, kernel, openReportsApi, resolver } from '../testing/reports.ts';

const { clock, newCluster, reporterFor } = await openReportsApi();

describe('history', () => {
  const step = fc.record({ kernel: fc.option(fc.nat(2)), resolver: fc.option(fc.nat(2)), full: fc.boolean() });
  const withOrder = <Step>(steps: fc.Arbitrary<Step[]>) =>
    steps.chain((list) => {
      const twice = [...list.keys(), ...list.keys()];
      return fc.tuple(fc.constant(list), fc.shuffledSubarray(twice, { minLength: twice.length }));
    });
  const plain = (facts = {}) =>
    Object.fromEntries(Object.entries(facts).map(([name, fact]) => [name, entriesOf(fact)]));

  it('holds what was reported, for any order of arrival and any repeats', async () => {
    const property = fc.asyncProperty(
      withOrder(fc.array(step, { minLength: 2, maxLength: 5 })),
      async ([steps, order]) => {
        const { send, state } = await newCluster();
        const node = reporterFor('a');
        let truth = {};
        const moments = steps.map((change, index) => {
          clock.now += 1000;
          const entries = {
            ...(change.kernel !== null && kernel(change.kernel)),
            ...(change.resolver !== null && resolver(change.resolver)),
          };
          const full = change.full || index === 0;
          truth = full ? entries : { ...truth, ...entries };
          return { at: clock.now, truth, report: node.change(entries, { full }) };
        });
        // As a reporter does, it sends again whatever was refused.
        for (const queue = [...order]; queue.length > 0; ) {
          const index = queue.shift();
          if ((await send({ ...moments[index].report, sentAt: iso(clock.now) })).status === 409) queue.push(index);
        }
        for (const moment of moments)
          expect(plain((await state(moment.at + 500)).nodes.get('a')?.facts)).toEqual(moment.truth);
        expect(plain((await state()).nodes.get('a').facts)).toEqual(truth);
      },
    );
    await fc.assert(property, { numRuns: 20 });
  });

  it('holds each capture from its time to the next, for any order of pushing', async () => {
    const captured = fc.dictionary(fc.constantFrom('a', 'b', 'c'), fc.nat(1), { noNullPrototype: true });
    const property = fc.asyncProperty(
      withOrder(fc.array(captured, { minLength: 2, maxLength: 4 })),
      async ([captures, order]) => {
        const { send, state } = await newCluster();
        const timeOf = (index: number) => clock.now - 100_000 + index * 1000;
        for (const index of order) {
          const nodes = Object.entries(captures[index]).map(([name, version]) => ({
            name,
            ...reporterFor(name).change(kernel(version)),
          }));
          const manifests = nodes.map(({ name, changes }) => ({ name, facts: changes[0].facts }));
          await send({
            version: 1,
            kind: 'capture',
            at: iso(timeOf(index)),
            cluster: {},
            nodes: manifests,
            chunks: nodes.flatMap((node) => node.chunks),
          });
        }
        const kernelsAt = async (at?: number) => {
          const { nodes, timeless } = await state(at);
          expect(timeless).toBe(true);
          return Object.fromEntries(
            [...nodes].map(([name, { facts }]) => [name, Number(entriesOf(facts.host)[0].kernel)]),
          );
        };
        for (const [index, truth] of captures.entries()) expect(await kernelsAt(timeOf(index) + 500)).toEqual(truth);
        expect(await kernelsAt()).toEqual(captures.at(-1));
      },
    );
    await fc.assert(property, { numRuns: 10 });
  });
});
