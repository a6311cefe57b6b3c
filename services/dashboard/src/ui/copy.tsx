import { Check, Copy } from 'lucide-react';
import { type ReactNode, useRef, useState } from 'react';

const CONFIRM_MS = 2000;

/** Over plain HTTP, browsers offer only the old way, which copies the selection. */
async function copyText(element: HTMLElement): Promise<boolean> {
  try {
    await navigator.clipboard.writeText(element.textContent);
    return true;
  } catch {
    getSelection()?.selectAllChildren(element);
    return document.execCommand('copy');
  }
}

/** Each word is a box of its own, so that a line never wraps inside a flag. */
function Line({ text }: { text: string }): ReactNode {
  return (
    <span>{text.split(/(\S+)/).map((part, index) => (index % 2 === 1 ? <span key={index}>{part}</span> : part))}</span>
  );
}

/** `what` completes "Copy …" for those who cannot see what the button stands beside. */
export function CodeBlock({ text, what }: { text: string; what: string }): ReactNode {
  const code = useRef<HTMLElement>(null);
  const [copied, setCopied] = useState(false);

  async function copy(): Promise<void> {
    setCopied(code.current !== null && (await copyText(code.current)));
    setTimeout(() => setCopied(false), CONFIRM_MS);
  }

  return (
    <div className="code-block">
      <pre>
        <code ref={code}>
          {text.split(/(?<=\n)/).map((line, index) => (
            <Line key={index} text={line} />
          ))}
        </code>
      </pre>
      <button type="button" onClick={copy} aria-live="polite">
        {copied ? <Check /> : <Copy />}
        {copied ? 'Copied' : 'Copy'}
        <span className="unseen"> {what}</span>
      </button>
    </div>
  );
}
