import fc from 'fast-check';
import { expect, it } from 'vitest';
import { inOneOrder } from './rule-order.ts';

const portal = (host, port = 80, comment = 'cluster IP') =>
  `-d 10.96.0.${host}/32 -p tcp -m comment --comment "${comment}" -m tcp --dport ${port} -j KUBE-SVC-A${host}P${port}`;
const LAST = '-m addrtype --dst-type LOCAL -j KUBE-NODEPORTS';
const sorted = (...rules) => inOneOrder('KUBE-SERVICES', rules);

it('gives every order of the same services one order', () => {
  const portals = [portal(1), portal(2), portal(2, 443), portal(10), portal(3, 53)];
  const orders = fc.shuffledSubarray(portals, { minLength: portals.length });
  fc.assert(
    fc.property(orders, (order) => {
      expect(sorted(...order, LAST)).toEqual(sorted(...portals, LAST));
    }),
    { seed: 1 },
  );
});

it.each([
  ['another chain', () => inOneOrder('INPUT', [portal(2), portal(1)])],
  [
    'a comment that looks like a match',
    () => sorted(portal(2, 80, 'x --dport 9 '), portal(1, 80, 'x --dport 1 ')).reverse(),
  ],
])('is not misled by %s', (_, run) => {
  expect(run().map((rule) => rule.slice(11, 12))).toEqual(['2', '1']);
});

it('moves nothing across a rule that rewrites the packet', () => {
  const rules = [portal(2), '-d 10.96.0.9/32 -p tcp -m tcp --dport 80 -j MINE', portal(1)];
  expect(sorted(...rules)).toEqual(rules);
});

it('shows every packet the rules that match it in their old order', () => {
  const condition = (...values) => fc.tuple(fc.constantFrom(undefined, ...values), fc.constantFrom('', '', '', '! '));
  const rule = fc.record({
    address: condition('10.0.0.1/32', '10.0.0.2/32', '10.0.0.0/8'),
    protocol: condition('tcp', 'udp'),
    port: condition('53', '80', '1:100'),
  });
  const fits = ([value, not], test) => value === undefined || test(value) !== Boolean(not);
  const matches = ({ address, protocol, port }, [host, carried, to]) =>
    fits(address, (value) => value.endsWith('/8') || value === `10.0.0.${host}/32`) &&
    fits(protocol, (value) => value === carried) &&
    fits(port, (value) => value.includes(':') || value === to);
  const option = (flag, [value, not]) => (value ? `${not}${flag} ${value} ` : '');
  const packets = [1, 2, 3].flatMap((host) => ['tcp', 'udp'].flatMap((p) => ['53', '80'].map((to) => [host, p, to])));
  fc.assert(
    fc.property(fc.array(rule, { maxLength: 30, size: 'max' }), (rules) => {
      const texts = rules.map(
        ({ address, protocol, port }, index) =>
          `${option('-d', address)}${option('-p', protocol)}-m x ${option('--dport', port)}-j KUBE-SVC-N${index}`,
      );
      const order = sorted(...texts).map((text) => texts.indexOf(text));
      for (const packet of packets) {
        const met = (indexes) => indexes.filter((index) => matches(rules[index], packet));
        expect(met(order)).toEqual(met([...rules.keys()]));
      }
    }),
    { seed: 1, numRuns: 200 },
  );
});
