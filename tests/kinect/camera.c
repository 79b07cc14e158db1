/* Takes the place of libk4a's device functions. Capture n is stamped 1 s + n / 30, and its first pixel holds n. */
#include "stand_in.h"

enum { WIDTH = 640, HEIGHT = 576, STEP = 33333, DEPTH = 4, INFRARED = 5 };

typedef struct { float temperature, acceleration[3]; uint64_t time; float turning[3]; uint64_t gyro_time; } Sample;

static int captures, samples, images, most_images;

static void free_image(void *buffer, void *context) { free(buffer); images--; }

static void attach(void *capture, int format, void (*set)(void *, void *)) {
    void *image;
    uint16_t *pixels = calloc(WIDTH * HEIGHT, 2);
    pixels[0] = captures;
    k4a_image_create_from_buffer(format, WIDTH, HEIGHT, 2 * WIDTH, pixels, 2 * WIDTH * HEIGHT, free_image, NULL, &image);
    if (++images > most_images) most_images = images;
    k4a_image_set_device_timestamp_usec(image, fault("no_clock") ? 0 : 1000000 + (uint64_t)captures * STEP);
    set(capture, image);
    k4a_image_release(image);
}

uint32_t k4a_device_get_installed_count(void) { return !fault("unplugged"); }

int k4a_device_open(uint32_t index, void **device) {
    if (fault("busy")) return puts("[error] libusb: the device is busy"), FAILED;
    *device = &captures;
    record("open pid=%d", getpid());
    return OK;
}

void k4a_device_close(void *device) { record("close most_images=%d", most_images); }
int k4a_device_start_cameras(void *device, const void *configuration) { return fault("no_display") ? FAILED : OK; }
void k4a_device_stop_cameras(void *device) {}
int k4a_device_start_imu(void *device) { return OK; }
void k4a_device_stop_imu(void *device) {}

int k4a_device_get_calibration(void *device, int depth_mode, int colour_resolution, void *calibration) {
    static char json[16384];
    FILE *file = open_file("calibration.json", "r");
    size_t size = fread(json, 1, sizeof json - 1, file);
    fclose(file);
    return k4a_calibration_get_from_raw(json, size + 1, depth_mode, colour_resolution, calibration);
}

int k4a_device_get_capture(void *device, void **capture, int32_t milliseconds) {
    static int calls;
    *capture = NULL;
    if (fault("unplugged")) return FAILED;
    if (fault("silent") || (fault("stutter") && ++calls % 3)) return usleep(10000), TIMEOUT;
    if (!fault("flat_out")) usleep(10000);
    k4a_capture_create(capture);
    if (!fault("gappy") || captures % 2) attach(*capture, DEPTH, k4a_capture_set_depth_image);
    attach(*capture, INFRARED, k4a_capture_set_ir_image);
    captures++;
    return OK;
}

/* A housing that stands level: the IMU's z axis points down. */
int k4a_device_get_imu_sample(void *device, Sample *sample, int32_t milliseconds) {
    if (samples >= 2 * captures) return TIMEOUT;
    uint64_t time = 1000000 + (uint64_t)samples++ * STEP / 2;
    *sample = (Sample){30, {0, 0, fault("negated") ? 9.81f : -9.81f}, time, {0, 0, 0}, time};
    return OK;
}

__attribute__((destructor)) static void at_exit(void) {
    if (captures) record("exit images=%d", images);
}
