use clausal_kit::{Timestamp, reset};

fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

const NOW: &str = "2026-12-25T20:23:33Z";

#[test]
fn reads_times_on_a_clock() {
    for (zone, text, expected) in [
        ("UTC", "10:30 PM.", "2026-12-25T22:30:00Z"),
        ("UTC", "22:10", "2026-12-25T22:10:00Z"),
        ("UTC", "12am", "2026-12-26T00:00:00Z"),
        ("UTC", "12:15 pm", "2026-12-26T12:15:00Z"),
        ("UTC", "8:23 PM", "2026-12-25T20:23:00Z"),
        ("Asia/Tokyo", "6:00\u{202f}AM", "2026-12-25T21:00:00Z"),
        ("UTC", "6am (Asia/Tokyo)", "2026-12-25T21:00:00Z"),
        ("UTC", "Dec 28th, 2026 9:00 PM.", "2026-12-28T21:00:00Z"),
        ("Europe/Berlin", "Dec 28, 9pm (UTC)", "2026-12-28T21:00:00Z"),
        ("UTC", "January 2 at 3pm (Europe/Berlin)", "2027-01-02T14:00:00Z"),
        ("UTC", "Jul 1st, 2027 3pm (Europe/Berlin)", "2027-07-01T13:00:00Z"),
    ] {
        assert_eq!(reset::wall_clock(time(NOW), zone, text), Some(time(expected)), "{text}");
    }
}

#[test]
fn a_repeated_hour_means_the_one_still_ahead() {
    let second_pass = time("2026-10-25T01:05:00Z");
    assert_eq!(reset::wall_clock(second_pass, "Europe/Berlin", "2:30am"), Some(time("2026-10-25T01:30:00Z")));
}

#[test]
fn guesses_nothing() {
    for text in ["", "later", "9", "13pm", "25:00", "Feb 30, 2027 9pm", "9pm (Nowhere/Town)"] {
        assert_eq!(reset::wall_clock(time(NOW), "UTC", text), None, "{text}");
    }
    for text in ["", "a while", "5", "5 apples", "99999999999999999999999s"] {
        assert_eq!(reset::after(time(NOW), text), None, "{text}");
    }
}

#[test]
fn reads_waits() {
    for (text, expected) in [
        ("18000s.", "2026-12-26T01:23:33Z"),
        ("5h0m0s.", "2026-12-26T01:23:33Z"),
        ("1.5s", "2026-12-25T20:23:34.5Z"),
        ("2 days, 3 hours and 5 minutes. Sorry", "2026-12-27T23:28:33Z"),
    ] {
        assert_eq!(reset::after(time(NOW), text), Some(time(expected)), "{text}");
    }
}

#[test]
fn reads_both_forms_of_retry_after() {
    assert_eq!(reset::retry_after(time(NOW), "60"), Some(time("2026-12-25T20:24:33Z")));
    assert_eq!(reset::retry_after(time(NOW), "Sat, 26 Dec 2026 01:00:00 GMT"), Some(time("2026-12-26T01:00:00Z")));
    assert_eq!(reset::retry_after(time(NOW), "soon"), None);
}

#[test]
fn a_message_may_name_its_wait_or_its_time_anywhere() {
    let now = "2026-11-01T12:00:00Z".parse().unwrap();
    let read = |message| clausal_kit::reset::in_message(now, "Asia/Tokyo", message).map(|time| time.to_string());
    let messages = [
        "Limit reached. Try again in ~240 min.",
        "Usage limit reached. Resets in 3hr 60min. Go on with credits.",
        "Your quota will reset after 4h0m0s.",
        "You've hit your limit · resets 4pm (UTC)",
        "Upgrade, or try again at 1:00 AM.",
        "You will regain access on 2026-11-01 at 16:00 UTC.",
    ];
    for message in messages {
        assert_eq!(read(message).as_deref(), Some("2026-11-01T16:00:00Z"), "{message}");
    }
    // The second is in its server's zone, which it does not name.
    for message in ["Try again later.", "Your limit will reset at 2026-11-02 00:00:00"] {
        assert_eq!(read(message), None, "{message}");
    }
}
