// Tells the sentences of a bug report from the command output around them.
import { isFailure } from '../capture/pasted.ts';

const MARKUP =
  /^(?:#{1,6} \S|<!--|<\/?(?:details|summary|pre|code|p|br)\b|[-*] (?:\[.\] )?[A-Z][a-z]* [a-z]|\d+\. [A-Za-z])/;
const COMMON_WORD =
  /(?:^| )(?:the|is|are|was|and|but|my|our|i|we|this|that|these|it|here|with|of|when|then|after|can|cannot|can't|does|doesn't|not|has|have|shows?|please|thanks|on)[ ,.!?]/i;
const SENTENCE = /^[A-Z].*[.:?!]$/;

/** Columns, settings, and what commands print in whole sentences. */
const OUTPUT =
  /\S(?<![.?!]) {2,}\S|\t|^[\w./-]+ = |^[a-z][\w./-]*:(?: |$)|^# (?:Generated|Completed|Warning|Table|This (?:is|file)|Do not)|^(?:Kernel IP|IP Virtual|Features for|No resources|Chain \S+ \(|Name:|Server:|DNS request|Address|Non-auth|PING |Pinging |Ping stat|Reply from|Request time|From \S+ icmp|Connecti\w+ to|Ncat:|Trying |Connected to|Resolving |HTTP|Approximate|If you don't see|command terminated|pod "|Session ended|Creating debugging|\*+ server can|\*+ Can't)/;

/** Only a line's start is looked at, so that a very long one costs no more. */
const ENOUGH = 400;

export function isProse(whole: string, next: string | undefined): boolean {
  const line = whole.length > ENOUGH ? `${whole.slice(0, ENOUGH)}${whole.slice(-1)}` : whole;
  if (OUTPUT.test(line) || isFailure(line)) return false;
  if (MARKUP.test(line)) return true;
  if (!/^[\p{L}`_]/u.test(line)) return false;
  // `kubectl describe` has headings such as "System Info:", with their lines indented below.
  if (/^[A-Z][A-Za-z -]*:$/.test(line) && /^ {2}\S/.test(next ?? '')) return false;
  return SENTENCE.test(line) || /^\S+:$/.test(line) || (COMMON_WORD.test(line) && line.split(' ').length > 2);
}

/** `...`, `[snip]` and the like, where someone left lines out. */
export function isElision(line: string): boolean {
  return /^\s{0,20}[[(<]?(?:\.{3,}|…|\.{0,3} ?(?:snip|snipped|truncated|omitted|cut) ?\.{0,3})[\])>]?$/i.test(line);
}
