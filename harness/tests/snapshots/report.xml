<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="clausal" tests="16" skipped="2" failures="2" errors="1">
    <testsuite name="broken" tests="2" skipped="1" errors="1" failures="0">
        <properties>
            <property name="contract" value="unknown"/>
        </properties>
        <testcase name="broken::gate" classname="broken">
            <error message="meta.json:2: invalid type: integer `7`, expected a string">error broken::gate: meta.json:2: invalid type: integer `7`, expected a string
  --&gt; providers-under-test/broken</error>
        </testcase>
        <testcase name="broken::captures" classname="broken">
            <skipped message="`gate` did not pass"/>
        </testcase>
    </testsuite>
    <testsuite name="codex-ts" tests="7" skipped="0" errors="0" failures="2">
        <properties>
            <property name="contract" value="agent-cli"/>
        </properties>
        <testcase name="codex-ts::gate" classname="codex-ts"/>
        <testcase name="codex-ts::captures" classname="codex-ts">
            <system-out>origin: 8 scripted-model
catalog: 48 captures of codex 0.177.3, in the mode json
they hold no invocation, so nothing shows that the CLI takes today&apos;s arguments</system-out>
        </testcase>
        <testcase name="codex-ts::prompt-intact" classname="codex-ts">
            <failure message="the prompt reaches the CLI changed" type="prompt-intact/altered">fail[prompt-intact/altered] codex-ts: the prompt reaches the CLI changed
   | codex exec --json --skip-git-repo-check - &lt;&lt;&lt; &apos;A single word&apos;
  variation: a fresh call on linux; the prompt is &quot;  A single word \n&quot;
   expected: &quot;  A single word \n&quot;
     actual: &quot;A single word&quot;
        fix: Pass the prompt as it is: do not trim, quote, escape, cut or add to it. No shell stands before the CLI.
     replay: clausal check codex-ts --clause prompt-intact --case prompt-intact/outer-spaces+fresh</failure>
        </testcase>
        <testcase name="codex-ts::pin-verbatim" classname="codex-ts"/>
        <testcase name="codex-ts::mcp-additive" classname="codex-ts"/>
        <testcase name="codex-ts::failure-honest" classname="codex-ts">
            <failure message="the CLI exits 1, but the result is ok" type="failure-honest/exit-ignored">fail[failure-honest/exit-ignored] codex-ts: the CLI exits 1, but the result is ok
  --&gt; providers-under-test/codex-ts/captures/hello.meta.json:2
   |   &quot;exitCode&quot;: 0,
  variation: the CLI exits 1
   expected: ok: false
     actual: ok: true
        fix: Make `ok` false whenever the exit code is not 0, whatever the output says.
     replay: clausal check codex-ts --clause failure-honest --case failure-honest/hello+exit1</failure>
        </testcase>
        <testcase name="codex-ts::claims-backed" classname="codex-ts">
            <system-out>`threadTools` rests on the invocation alone: no capture shows a real call of the server</system-out>
        </testcase>
    </testsuite>
    <testsuite name="gemini" tests="7" skipped="1" errors="0" failures="0">
        <properties>
            <property name="contract" value="agent-cli"/>
        </properties>
        <testcase name="gemini::gate" classname="gemini"/>
        <testcase name="gemini::captures" classname="gemini">
            <system-out>origin: 27 scripted-model
catalog: 35 captures of gemini 0.72.0, in the mode stream-json</system-out>
        </testcase>
        <testcase name="gemini::prompt-intact" classname="gemini"/>
        <testcase name="gemini::pin-verbatim" classname="gemini">
            <system-out>waived pin-verbatim/effort: Gemini CLI has no flag or variable for effort, only a settings file</system-out>
        </testcase>
        <testcase name="gemini::mcp-additive" classname="gemini">
            <skipped message="`threadTools` is `none`"/>
        </testcase>
        <testcase name="gemini::failure-honest" classname="gemini"/>
        <testcase name="gemini::claims-backed" classname="gemini"/>
    </testsuite>
</testsuites>
