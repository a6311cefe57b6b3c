import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { Callers } from './callers.ts';
import { Heard } from './heard.ts';

let seconds = 0;
beforeEach(() => {
  vi.spyOn(process, 'uptime').mockImplementation(() => seconds);
});
afterEach(() => {
  vi.restoreAllMocks();
});

describe('what peers say', () => {
  const frame = { nonce: '', kind: 'tunnel', from: 'b', address: '10.0.0.1', failing: true } as const;

  it('is heard until they stop repeating it', () => {
    const heard = new Heard();
    expect([heard.note(frame), heard.note(frame)]).toEqual([true, false]);
    seconds += 19;
    expect(heard.toFact()).toEqual([{ kind: 'tunnel', from: 'b', address: '10.0.0.1' }]);
    seconds += 2;
    expect(heard.toFact()).toEqual([]);
  });

  it('is forgotten as soon as they stop complaining', () => {
    const heard = new Heard();
    heard.note(frame);
    heard.note({ ...frame, from: 'c' });
    expect(heard.note({ ...frame, kind: 'pod', failing: undefined })).toBe(true);
    expect(heard.toFact().map(({ from }) => from)).toEqual(['c']);
  });

  it('is forgotten when they are cut off, except for what has arrived since', () => {
    const heard = new Heard();
    heard.note(frame);
    heard.note({ ...frame, from: 'c' });
    const probedFrom = ++seconds * 1000;
    heard.note({ ...frame, address: '10.0.0.2' });
    heard.forgetBefore(probedFrom, ['b']);
    expect(heard.toFact().map(({ from, address }) => `${from} ${address}`)).toEqual(['b 10.0.0.2', 'c 10.0.0.1']);
  });

  it('wakes a node at a limited rate, and no call is lost', () => {
    const callers = new Callers();
    expect([callers.add(frame), callers.add(frame)]).toEqual([true, false]);
    expect([...callers.take().keys()]).toEqual(['b']);
    callers.add({ from: 'c' });
    expect(callers.take().size).toBe(0);
    seconds += 2;
    expect([...callers.take().keys()]).toEqual(['c']);
  });
});
