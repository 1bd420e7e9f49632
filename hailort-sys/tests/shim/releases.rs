//! What differs between HailoRT's releases.

use super::*;

#[test]
fn every_known_release_has_the_cut_and_the_fence() {
    let mut version = hgenai_version::default();
    assert_eq!(call!(hgenai_library_version(&mut version)), 0);
    if (version.major, version.minor) <= (5, 3) {
        assert_eq!((CAN_CUT, UPLOAD_FENCED), (true, true));
    }
    if STANDIN {
        let named = option_env!("HAILORT_STANDIN_RELEASE").filter(|name| !name.is_empty());
        assert_eq!(release().to_string(), named.unwrap_or("5.3.0"));
    }
}

#[test]
fn a_notification_arrives() {
    let rig = Rig::new(LLM, "{}");
    rig.sim.notify(hailort_sim::Notification::Temperature);
    let (started, mut alerts) = (Instant::now(), hgenai_alerts::default());
    while alerts.temperature == 0 && started.elapsed().as_secs() < 60 {
        assert_eq!(call!(hgenai_device_alerts(rig.device, &mut alerts)), 0);
        std::thread::sleep(Duration::from_millis(2));
    }
    assert_eq!((alerts.temperature, alerts.crc), (1, 0));
    rig.release();
}

#[test]
fn a_cap_of_zero_only_prefills_where_the_release_can() {
    for model in [LLM, VLM] {
        let mut rig = Rig::new(model, "{}");
        if release() == Release::V5_1_1 {
            assert_eq!(rig.start("p q", &[], 0), HGENAI_UNSUPPORTED);
            assert_eq!(rig.usage(), Ok(0));
        } else {
            assert_eq!(rig.start("p q", &[], 0), 0);
            assert_eq!(rig.last_context(), "p q");
            // The library has read the one empty reply itself.
            assert_eq!(rig.read(10_000), Err(HGENAI_INVALID_OPERATION));
        }
        rig.release();
    }
}

#[test]
fn what_a_release_lacks_is_refused_before_anything_is_sent() {
    let mut rig = Rig::new(
        "Qwen2-VL-2B-Instruct",
        r#"{"replies": [{"tokens": ["a"]}]}"#,
    );
    let frame = vec![0; 336 * 336 * 3];
    let frames = [hgenai_bytes::from(&frame[..]); 6];
    let (six_pads, video) = ("<|image_pad|>".repeat(6), hgenai_list::from(&frames[..2]));
    let six_pictures = hgenai_prompt {
        text: six_pads.as_str().into(),
        frames: frames[..].into(),
        ..Default::default()
    };
    let one_video = hgenai_prompt {
        text: "<|video_pad|>?".into(),
        videos: &video,
        video_count: 1,
        ..Default::default()
    };
    let defaults = |rig: &Rig| {
        let mut sampling = hgenai_sampling::default();
        assert_eq!(call!(hgenai_model_sampling(rig.model, &mut sampling)), 0);
        sampling.max_generated_tokens
    };
    // A generator's options would replace the model's defaults, if they reached the device.
    let cap = defaults(&rig);
    if release() < Release::V5_3 {
        let embeddings = hgenai_prompt {
            embeddings: true,
            ..six_pictures
        };
        assert_eq!(rig.start_with(&embeddings, 9), HGENAI_UNSUPPORTED);
        assert_eq!(defaults(&rig), cap);
    }
    for prompt in [six_pictures, one_video] {
        if release() == Release::V5_1_1 {
            assert_eq!(rig.start_with(&prompt, 9), HGENAI_UNSUPPORTED);
            assert_eq!(defaults(&rig), cap);
        } else {
            assert_eq!(rig.start_with(&prompt, 9), 0);
            assert_eq!(rig.read_to_end().0[0], "a");
        }
    }
    assert_eq!(rig.start("<|image_pad|>?", &frames[..1], 9), 0);
    assert_eq!(rig.read_to_end().0[0], "a");
    rig.release();
}
