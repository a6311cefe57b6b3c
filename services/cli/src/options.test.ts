import { expect, it } from 'vitest';
import { collectChoice, labelOption } from './options.ts';

const read = (...given: string[]) => given.reduce((labels, text) => labelOption('').parseArg(text, labels), undefined);

it('reads several labels, in one argument or in several', () => {
  expect(read('env=staging team=platform', 'a=1,b=2', 'owner=Core Network', 'a=1')).toEqual({
    env: 'staging',
    team: 'platform',
    a: '1',
    b: '2',
    owner: 'Core Network',
  });
});

it('refuses two values for one label', () => {
  expect(() => read('team=red', 'team=blue')).toThrow('team is given twice, as red and as blue');
});

it('splits choices as it splits labels, and keeps every value', () => {
  expect(collectChoice('env=lab tier=web', collectChoice('env=prod,env=staging'))).toEqual({
    env: ['prod', 'staging', 'lab'],
    tier: ['web'],
  });
});
