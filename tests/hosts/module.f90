! Uses each procedure of the Fortran module, and prints or saves results for test_embedding.py.
program use_module
  use, intrinsic :: iso_fortran_env, only: int64, real32, real64
  use rsg
  implicit none

  type :: cell
    real(real64) :: other, value
  end type

  type(rsg_network) :: net
  type(rsg_predictor) :: predictor
  type(rsg_trainer) :: trainer
  type(rsg_run_report) :: report
  type(cell) :: cells(2)
  real(real64) :: x(2, 3), y(3, 3), wide(6, 3), list(10), one(3), slopes(3, 2), loss
  real(real64), allocatable :: values(:), shifted(:, :)
  real(real32) :: single(3, 3)
  integer :: i, stat

  x = reshape([1, 2, 3, 4, 5, 6], [2, 3])
  list = [(i, i = 1, 10)]
  cells = [cell(9, 1), cell(9, 2)]
  allocate (shifted(-1:0, 5:7), source=x)
  call net%create([2, 4, 3], activation='tanh', output='linear', keep=[1.0_real64, 0.75_real64], &
    box=2.0_real64, dtype='float64', seed=5)
  call net%save('created   ')
  call predictor%create(net, max_rows=2, threads=2)
  call net%free()

  call predictor%predict(x(:, 1:0), y(:, 1:0))
  call predictor%predict(x, y)
  print *, y
  call predictor%predict(2 * x, y)
  print *, y
  call predictor%predict(halved(x), y)
  print *, y
  call predictor%predict(shifted, y)
  print *, y
  wide = 0
  call predictor%predict(x(2:1:-1, :), wide(1:6:2, :))
  print *, wide
  call predictor%predict(transpose(transpose(x)), y(:, 3:1:-1))
  print *, y
  call predictor%predict(real(x, real32), single)
  print *, real(single, real64)
  call predictor%predict(cells%value, one)
  print *, one
  call predictor%jacobian(x(:, 2), slopes)
  print *, slopes
  call net%create([5, 3], dtype='float64', seed=2_int64**40)
  call predictor%create(net, 1)
  call predictor%predict(list(1:10:2), one)
  print *, one

  call predictor%predict(x, y, stat)
  if (any([stat /= rsg_bad_argument, index(rsg_message(), 'needs (5, 3)') == 0])) error stop 1
  call net%load('missing', stat)
  if (any([stat, net%inputs(), net%outputs()] /= [rsg_io_error, 5, 3])) error stop 2
  call net%create([2, 3], keep=list, stat=stat)
  if (any([stat /= rsg_bad_argument, index(rsg_message(), 'keep needs an entry') /= 1])) error stop 3

  call net%load('created')
  y = reshape(list(:9), [3, 3])**2
  block
    type(rsg_network) :: robust
    call robust%create([2, 3], output='linear', loss='huber', loss_parameter=0.5_real64)
    call robust%save('huber')
    call robust%create([2, 2], output='linear', loss='quantile', &
      loss_parameter_per_output=[0.25_real64, 0.75_real64])
    call robust%save('quantile')
    call robust%create([2, 3], output='linear', loss='quantile', stat=stat, &
      loss_parameter_per_output=[0.25_real64, 0.75_real64])
    if (stat /= rsg_bad_argument) error stop 6
    call robust%free()
  end block
  call net%standardize(x, y)
  call net%pretrain(x, 10, rsg_options(learning_rate=0.01_real64, denoise_keep=0.5_real64, &
    patience=3), validation_x=x(:, 2:))
  call net%train(x, y, 30, rsg_options(stopping='tail', stopping_parameter=5.0_real64, seed=2, &
    patience=2, record_every=3), report, validation_x=x(:, :2), validation_y=y(:, :2) / 2 + 12)
  print *, report%stopped_at, report%learning_rate, net%count_outside(2 * x)
  call trainer%create(net, rsg_options(learning_rate=0.01_real64, optimizer='adamw', beta1=0.5_real64, &
    schedule='cosine', schedule_parameter=9.0_real64, warmup=2, &
    weight_decay=0.25_real64, batch_size=3, seed=2_int64**40, device='cpu'))
  call trainer%step(x, y, loss, sample_weight=list(1:5:2))
  print *, loss
  call trainer%save('trainer')
  call trainer%load('trainer')
  call trainer%set_device('cuda:999', stat)
  if (stat /= rsg_device_error) error stop 5
  call predictor%set_device('cpu')
  call trainer%set_learning_rate(0.02_real64)
  call trainer%set_cosine(20, 5)
  allocate (values(net%parameter_count()))
  call trainer%gradient(x, y, values)
  call trainer%apply(values)
  if (trainer%updates() /= 2) error stop 4
  call trainer%predict(x, y)
  print *, y
  call trainer%get_network(net)
  call net%get_parameters(values)
  call net%set_parameters(100 * values, project=.true.)
  call net%save('projected')
  call trainer%free()
  call predictor%free()
  call net%free()
  call net%save('nothing')  ! with no stat, this stops the program

contains

  function halved(table)
    real(real64), intent(in) :: table(2, 3)
    real(real64) :: halved(2, 3)
    halved = table / 2
  end function

end program
