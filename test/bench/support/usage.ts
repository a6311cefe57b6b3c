// What a process has used, from Linux's /proc.
import { readFileSync } from 'node:fs';

const TICKS_PER_SECOND = 100;

function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, 'utf8');
  } catch {
    // A child that has just ended is counted with its parent.
    return '';
  }
}

/** User and system time, its own and that of the children that it has waited for. */
export function cpuSeconds(pid: number): number {
  const times = readProc(`${pid}/stat`).split(') ')[1]?.split(' ').slice(11, 15) ?? [];
  return times.reduce((sum, ticks) => sum + Number(ticks), 0) / TICKS_PER_SECOND;
}

function childrenOf(pid: number): number[] {
  return readProc(`${pid}/task/${pid}/children`).split(' ').filter(Boolean).map(Number);
}

export function cpuSecondsWithChildren(pid: number): number {
  return childrenOf(pid).reduce((sum, child) => sum + cpuSeconds(child), cpuSeconds(pid));
}

/** The pages that it and its children share with no other process. */
export function privateMegabytes(pid: number): number {
  const sizes = [pid, ...childrenOf(pid)].flatMap((each) => [
    ...readProc(`${each}/smaps_rollup`).matchAll(/Private_(?:Clean|Dirty):\s+(\d+)/g),
  ]);
  return (sizes.reduce((sum, [, kilobytes]) => sum + Number(kilobytes), 0) * 1024) / 1e6;
}

export function peakMegabytes(pid: number): number {
  return (Number(/VmHWM:\s+(\d+)/.exec(readProc(`${pid}/status`))?.[1]) * 1024) / 1e6;
}
