import { promisify } from 'node:util';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { isPublicAddress, urlRefusal } from './addresses.ts';
import { publicLookup } from './lookup.ts';

const refusal = (host) => urlRefusal(new URL(`https://${host}/hook`));

it.each([
  ...['127.0.0.1', '127.1', '2130706433', '0x7f.1', '0177.0.0.1', '127.0.0.1.', '①②⑦.0.0.1', '%31%32%37.0.0.1'],
  ...['0', '10.1.2.3', '172.16.0.1', '192.168.1.1', '100.64.0.1', '169.254.169.254', '168.63.129.16', '224.0.0.1'],
  ...['[::]', '[::1]', '[::ffff:10.0.0.1]', '[::10.0.0.1]', '[64:ff9b::a00:1]', '[2002:a00:1::]', '[2001::1]'],
  ...['[fe80::1]', '[fd00::1]', '[fec0::1]', '[ff02::1]', 'LOCALHOST.', 'app.localhost', 'example.com@10.0.0.1'],
])('refuses %s', (host) => {
  expect(refusal(host)).toMatch(/private, loopback or link-local/);
});

it.each(['hooks.slack.com', '172.32.0.1', '198.51.100.7', '[2606:4700::1]', '[64:ff9b::ac20:1]'])(
  'allows %s',
  (host) => {
    expect(refusal(host)).toBeUndefined();
  },
);

it('refuses plain HTTP', () => {
  expect(urlRefusal(new URL('http://example.com'))).toMatch(/https/);
});

it('judges an IPv4 address the same in every spelling', () => {
  fc.assert(
    fc.property(fc.ipV4Extended(), (spelling) => {
      const dotted = new URL(`https://${spelling}`).hostname;
      for (const host of [spelling, `[::ffff:${dotted}]`, `[64:ff9b::${dotted}]`]) {
        expect(refusal(host) === undefined).toBe(isPublicAddress(dotted));
      }
    }),
  );
});

it('hands a socket only the public addresses of a name', async () => {
  const lookup = promisify(publicLookup(async () => ['10.0.0.1', '198.51.100.7', '::1']));
  expect(await lookup('mixed.example', { all: true })).toEqual([{ address: '198.51.100.7', family: 4 }]);
  expect(await lookup('mixed.example', {})).toBe('198.51.100.7');
});
