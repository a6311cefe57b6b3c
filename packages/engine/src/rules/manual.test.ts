import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, it } from 'vitest';
import { RULES } from './graph.ts';
import { rulesManual } from './manual.ts';

const folder = fileURLToPath(new URL('.', import.meta.url));

describe('the rules, their files and their page', () => {
  it('lists each file that defines a rule once, under its group and id', () => {
    const defining = readdirSync(folder, { recursive: true })
      .filter((path) => path.endsWith('.ts'))
      .filter((path) => /^export const \w+: Rule =/m.test(readFileSync(join(folder, path), 'utf8')));

    expect(RULES.map(({ group, id }) => join(group, `${id}.ts`)).sort()).toEqual(defining.sort());
  });

  it('has cases beside each rule', () => {
    const untested = RULES.filter(({ group, id }) => !existsSync(join(folder, group, `${id}.test.ts`)));

    expect(untested.map((rule) => rule.id)).toEqual([]);
  });

  it('has a page that is up to date', async () => {
    await expect(rulesManual()).toMatchFileSnapshot('../../../../docs/rules.md');
  });
});
