import fc from 'fast-check';
import { expect, it } from 'vitest';
import { shortNames } from './short-names.ts';

it.each([
  [
    ['prod-1', 'prod-2'],
    ['prod-1', 'prod-2'],
  ],
  [
    ['workers-zone-a-17', 'workers-zone-a-18', 'workers-zone-b-17 …'],
    ['…a-17', '…a-18', '…b-17 …'],
  ],
  [
    ['ip-10-0-1-7.eu-west-1.compute.internal', 'ip-10-0-2-9.eu-west-1.compute.internal'],
    ['…1-7', '…2-9'],
  ],
  [
    ['cp-1', 'workers-zone-a-17', 'workers-zone-a-18'],
    ['cp-1', 'workers…17', 'workers…18'],
  ],
])('shortens %j', (names, short) => expect(shortNames(names, 14)).toEqual(short));

it('never makes two names alike', () => {
  const name = fc
    .array(fc.constantFrom('workers', 'zone', 'a', '-', '.', '1'), { minLength: 1 })
    .map((parts) => parts.join(''));
  fc.assert(fc.property(fc.uniqueArray(name), (names) => new Set(shortNames(names, 14)).size === names.length));
});
